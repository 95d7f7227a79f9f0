use super::jtag::{NoAnswer, SLOT_BITS, Scan};
use super::*;
use crate::model::EnvValue;

fn bits(bytes: &[u8]) -> impl Iterator<Item = bool> {
    bytes.iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1))
}

/// The words that a core accepts from `line`, as the module's documentation describes it.
fn accepted(line: &[u8], address_bytes: usize) -> Vec<u32> {
    let key: Vec<_> = key_states(KEY_SEED).take(KEY_BITS).map(|state| state & 1 == 1).collect();
    let (mut word, mut matched, mut words) = (0u32, 0, Vec::new());
    for bit in bits(line) {
        matched = if key.get(matched) == Some(&(bit ^ (word & 1 == 1))) { matched + 1 } else { 0 };
        word = word >> 1 | u32::from(bit) << (8 * address_bytes + 7);
        words.extend((matched == KEY_BITS).then_some(word));
    }
    words
}

#[test]
fn a_frame_is_as_the_manual_shows() {
    assert_eq!(
        Command { address: 0x12, data: 0x34 }.frame(1),
        [0x26, 0x7B, 0x26, 0xA2, 0xFC, 0xB9, 0xB7, 0xCE, 0x11, 0x34, 0x12]
    );
}

#[test]
fn a_frame_is_accepted_after_any_part_of_another() {
    for address_bytes in [1, 2] {
        let other = Command { address: 0xA5, data: 0xFF }.frame(address_bytes);
        for (cut, data) in (0..other.len() - 1).flat_map(|cut| (0..=255).map(move |data| (cut, data))) {
            let line = [&other[..cut], &Command { address: 7, data }.frame(address_bytes)].concat();
            assert_eq!(accepted(&line, address_bytes).last(), Some(&(7 << 8 | u32::from(data))));
        }
    }
}

#[test]
fn a_core_hears_one_describe_frame_of_the_two() {
    for address_bytes in [1, 2] {
        assert_eq!(accepted(&describe_frames().repeat(2), address_bytes), [1, 1]);
    }
}

#[test]
fn two_wrong_bits_or_a_stuck_one_never_make_another_command() {
    for address_bytes in [1, 2] {
        let frame = Command { address: 0x12, data: 0x34 }.frame(address_bytes);
        let pairs = (0..8 * frame.len()).flat_map(|first| (0..first).map(move |second| [first, second]));
        for pair in pairs {
            let mut line = frame.clone();
            pair.iter().for_each(|bit| line[bit / 8] ^= 1 << (bit % 8));
            assert!(accepted(&line, address_bytes).iter().all(|word| *word == 0x1234), "{pair:?}");
        }
        for stuck in 0..8 {
            let line: Vec<_> = frame.iter().map(|byte| byte | 1 << stuck).collect();
            assert!(accepted(&line, address_bytes).is_empty());
        }
    }
}

#[test]
fn a_reply_is_whole_incomplete_or_damaged() {
    let mut bytes = reply_rom("trace {};", 1);
    bytes[REPLY_PREFIX_BYTES - 1] = 0b1010_0011;
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    let status = Status { count: 3, armed: false, triggered: true, done: false };
    assert_eq!(Reply::parse(&bytes), Ok((Reply { status, metadata: Some("trace {};".into()) }, bytes.len())));
    assert_eq!(status.accepted_since(Status { count: 14, ..status }), 5);
    for at in 0..bytes.len() {
        assert!(matches!(Reply::parse(&bytes[..at]), Err(ReplyError::Incomplete { needed }) if needed > at));
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        assert!(Reply::parse(&damaged).is_err());
    }
}

fn map_from(settings: &str) -> Result<Option<RegisterMap>, BadRegisterMap> {
    RegisterMap::from_env(|key| (key == "tracefab_settings").then(|| settings.to_owned()))
}

#[test]
fn the_map_survives_the_metadata() {
    let map =
        RegisterMap::new(&crate::parse(include_str!("../../../examples/soc_full.toml"), "soc_full.toml").unwrap());
    let env = map.env();
    let entry = |key: &str| match &env.iter().find(|entry| entry.0 == key)?.1 {
        EnvValue::Integer(value) => Some(value.to_string()),
        EnvValue::Text(text) => Some(text.clone()),
    };
    assert_eq!(RegisterMap::from_env(entry), Ok(Some(map)));
    assert_eq!(RegisterMap::from_env(|_| None), Ok(None));
    for bad in ["", "speed", "running:0", "running:1=2", "mask.a.b:4294967295", "enable.a.b"] {
        assert!(map_from(bad).is_err(), "{bad}");
    }
}

#[test]
fn settings_are_packed_without_gaps_and_running_is_written_last() {
    let mut settings = Settings::new(map_from("running:1=1 after:2=2 nth:9 rearm").unwrap().unwrap());
    settings.set(&Setting::Nth, &[0x21, 1, 0]).unwrap();
    assert_eq!(
        settings.commands(),
        [Command { address: 3, data: 0b0000_1001 }, Command { address: 2, data: 0b0000_1101 }]
    );
    assert_eq!(settings.set(&Setting::After, &[4]), Err(SettingError::TooWide { setting: Setting::After, bits: 2 }));
    assert_eq!(settings.set(&Setting::Timeout, &[0]), Err(SettingError::Unknown(Setting::Timeout)));
}

#[test]
fn a_scan_is_read_at_any_delay_and_a_dead_line_is_no_answer() {
    let scan = Scan::new(2, &[]);
    let (two_bytes, none) = (0xBBAA_u128 << 18 | 1 << 17 | 1, 1 << 33 | 1);
    for delay in [1, 7, 58] {
        let mut tdo = ((two_bytes | none << SLOT_BITS) << delay).to_le_bytes().to_vec();
        tdo.resize(scan.tdi().len(), 0);
        let mut data = Vec::new();
        assert_eq!((scan.read(&tdo, &mut data), data), (Ok(()), vec![0xAA, 0xBB]));
    }
    for level in [0, 0xFF] {
        assert_eq!(scan.read(&vec![level; scan.tdi().len()], &mut Vec::new()), Err(NoAnswer));
    }
}
