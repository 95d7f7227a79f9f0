use tracefab_schema::layout::compression::Columns;

use crate::{mistake, with_top};

fn columns(text: &str) -> (u32, Columns) {
    let layout = tracefab_schema::parse(&with_top(&format!("compress = true\n{text}")), "core.toml").unwrap();
    let mut compression = layout.compression.unwrap();
    (1 << compression.table_bits, compression.streams.remove(0))
}

#[test]
fn the_key_comes_first_and_narrow_numbers_share() {
    let (_, Columns { widths, kinds }) = columns(
        "context.hart = 'u2'
        events.late = { id = 9 }
        events.access = { id = 2, fields = { we = 'bool', lanes = 'u4[5]', addr = 'u12', data = 'i70' } }",
    );
    assert_eq!(widths, [12, 13, 8, 64, 6, 2]);
    assert_eq!(kinds.iter().map(|kind| kind.record).collect::<Vec<_>>(), [1, 0]);
    assert_eq!((0..3).map(|column| kinds[1].bits(column)).collect::<Vec<_>>(), [0, 2, 0]);
}

#[test]
fn the_table_fits_the_events_and_the_family() {
    for (keys, ty, entries) in
        [("", "u44", 2048), ("", "u45", 1024), ("family = 'ice40'", "u32", 256), ("compress_table = 16", "u32", 16)]
    {
        assert_eq!(columns(&format!("{keys}\nevents.e.fields.a = '{ty}'")).0, entries, "{keys} {ty}");
    }
}

#[test]
fn what_cannot_be_compressed_is_refused() {
    for (keys, ty, phrase) in [
        ("compress = true", "string[4]", "the length of `e.a` varies"),
        ("compress = true", "u8[..4]", "the length of `e.a` varies"),
        ("compress = true", "u12[65]", "these need 65 and 780"),
        ("compress = true", "u64[25]", "these need 25 and 1600"),
        ("compress = true\nrate = 2", "u8", "one event in a clock cycle"),
        ("compress = true\nheader = 'type1'", "u8", "no header"),
        ("compress = true\ncompress_table = 1000", "u8", "a power of two"),
        ("compress = true\nbuffer = 512", "u8", "at least 2048 bytes"),
        ("compress = false\ncompress_table = 64", "u8", "without `compress = true`"),
    ] {
        let message = mistake(&with_top(&format!("{keys}\nevents.e.fields.a = '{ty}'"))).to_string();
        assert!(message.contains(phrase), "{message}");
    }
}
