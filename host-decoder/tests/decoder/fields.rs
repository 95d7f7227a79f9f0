//! Every kind of field, in both dialects.

use tracefab_decoder::{Fault, Metadata, NoticeKind};

use crate::support::*;

#[test]
fn tsdl_fields_have_their_values() {
    let data = b"\x03\x00\x10\x00\xab\xcd\x09\xf5\x00\x00\xc0\x3f\x03hi\0\x01\x05\x02\x02ok\0\x01\xff\x02\x03ab\0x\x01\x02\x03\x04";
    let contents = read(include_str!("../data/everything.tsdl"), data);
    assert_eq!(
        contents.events,
        [
            "count=0 hex=43981 page=9 binary=5 negative=-2 single=1.5 color='green' string='hi'",
            "count=2 tag='green' choice={green='ok'} points=[{x=1 y=-1} {x=2 y=3}] name='ab' grid=[[1 2] [3 4]] nothing={}",
        ]
    );
    assert_eq!((contents.times, contents.notices), (vec![0x10, 0x105], vec![]));
}

#[test]
fn ctf2_fields_have_their_values() {
    let metadata = include_str!("../data/everything.ctf2");
    let data = b"\x00\x81\x01\x9b\x01\x7f\x00h\x20\xac\0\0\x07\x08\x01\x02\x02\x05\x06ab\x09\x0a\x01\x03\x00";
    let contents = read(metadata, data);
    assert_eq!(
        contents.events,
        [
            "flag=1 bits=5 map=9 reversed=-128 leb='negative' wide='h€' blob=[7, 8]",
            "n=2 inner={list=[5 6]} text='ab' maybe=[9] choice={=10}",
            "n=0 inner={list=[]} text='' maybe=[] choice={none={}}",
        ]
    );
    assert_eq!(contents.times, [129, 130, 131]);
    assert_eq!(Metadata::parse(metadata).unwrap().streams[0].events[0].log_level, Some(4));
}

#[test]
fn a_gnu_bit_field_does_not_cross_its_unit() {
    let fields = "typealias integer { size = 16; align = 16; } := short; short a:12; short b:5; short c:11;";
    assert_eq!(read(with_fields(fields), &[0x34, 0xf2, 0x25, 0x00]).events, ["a=564 b=5 c=1"]);
}

#[test]
fn a_gnu_bit_field_may_have_no_name_and_no_length() {
    let fields = "u8 a:2; u8 :3; u8 b:1; u8 :0; u8 c:2;";
    assert_eq!(read(with_fields(fields), &[0b1110_1001, 2]).events, ["a=1 unnamed_1=2 b=1 c=2"]);
}

#[test]
fn a_string_of_any_length_ends_at_its_null() {
    let texts = (0..70).map(|length| "x".repeat(length));
    let data: String = texts.clone().map(|text| format!("{text}\0{text:\0<40.40}")).collect();
    let contents = read(with_fields("string s; integer { size = 8; encoding = UTF8; } t[40];"), data.as_bytes());
    assert_eq!(contents.events, Vec::from_iter(texts.map(|text| format!("s='{text}' t='{text:.40}'"))));
}

#[test]
fn a_variant_keeps_the_tag_of_the_scope_that_declares_it() {
    let fields =
        "enum : u8 { a, b } x; typedef variant <x> { u8 a; string b; } v; struct { enum : u8 { y } x; v v; } s;";
    assert_eq!(read(with_fields(fields), b"\x01\x00z\0").events, ["x='b' s={x='y' v={b='z'}}"]);
}

#[test]
fn a_leading_underscore_goes_unless_names_would_collide() {
    assert_eq!(
        read(with_fields("u8 _a; u8 a; u8 __b; u8 _b; u8 s[_b];"), &[1, 2, 3, 0]).events,
        ["_a=1 a=2 _b=3 b=0 s=[]"]
    );
}

#[test]
fn half_precision_is_read() {
    let contents = read(with_fields("floating_point { exp_dig = 5; mant_dig = 11; } h;"), &[0, 0x3e, 0, 0xfc, 0, 2]);
    assert_eq!(contents.events, ["h=1.5", "h=-inf", "h=0.000030517578125"]);
}

#[test]
fn byte_orders_cannot_share_a_byte() {
    let contents = read(with_fields("integer { size = 4; } a; integer { size = 4; byte_order = be; } b;"), &[1]);
    assert_eq!(contents.kinds(), [NoticeKind::Damage { fault: Fault::ByteOrderChange, skipped: 1 }]);
}

#[test]
fn strings_of_every_length_end_at_their_null() {
    let texts: Vec<_> = (0..100).map(|length| "x".repeat(length)).collect();
    let contents = read(with_fields("string s;"), (texts.join("\0") + "\0").as_bytes());
    assert_eq!(contents.events, texts.iter().map(|text| format!("s='{text}'")).collect::<Vec<_>>());
}

#[test]
fn a_length_in_an_absent_optional_is_damage() {
    let byte = |kind| format!(r#"{{"type": "fixed-length-{kind}", "length": 8, "byte-order": "little-endian"}}"#);
    let (flag, number) = (byte("boolean"), byte("unsigned-integer"));
    let event = format!(
        r#"{{"type": "event-record-class", "payload-field-class": {{"type": "structure", "member-classes": [
            {{"name": "known", "field-class": {flag}}},
            {{"name": "size", "field-class":
                {{"type": "optional", "selector-field-location": {{"path": ["known"]}}, "field-class": {number}}}}},
            {{"name": "data", "field-class":
                {{"type": "dynamic-length-blob", "length-field-location": {{"path": ["size"]}}}}}}]}}}}"#
    );
    let fragments = [r#"{"type": "preamble", "version": 2}"#, r#"{"type": "data-stream-class"}"#, &event];
    let contents = read(fragments.map(|fragment| format!("\x1e{fragment}\n")).concat(), &[1, 1, 7, 0, 8]);
    assert_eq!(contents.events.len(), 1);
    assert!(contents.notices[0].is_damage());
}
