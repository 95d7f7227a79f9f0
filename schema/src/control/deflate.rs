//! How a core's metadata is stored: as raw DEFLATE with a preset dictionary, which about halves its ROM.

use miniz_oxide::deflate::core::{CompressorOxide, TDEFLFlush, compress_to_output, create_comp_flags_from_zip_params};
use miniz_oxide::inflate::decompress_to_vec_with_limit;

const LONGEST_METADATA_BYTES: usize = 64 << 20;
const BEST_LEVEL: i32 = 10;

/// What most cores' metadata have in common. It is part of the protocol, so it stays as it is when their wording changes.
const DICTIONARY: &str = r#"/* CTF 1.8 */

env {
	tracefab_name = "_trace";
	tracefab_format = 2;
	tracefab_layout = ;
	tracefab_crc = "crc32";
	tracefab_states = "";
	tracefab_settings = "running:1=1 enable.:1=1 filter. trigger. rearm after:7=64 mask.:16 value.:32 mask.";
	tracefab_depth = 1024;
	tracefab_baud = 3000000;
};

clock {
	name = clk;
	freq = 100000000;
	offset_s = 0;
	offset = 0;
	absolute = true;
};

typealias integer { size = 8; align = 1; base = 16; } := hex8;
typealias integer { size = 16; align = 1; base = 16; } := hex16;
typealias integer { size = 32; align = 1; base = 16; } := hex32;
typealias integer { size = 3; align = 1; map = clock.clk.value; } := time3;
typealias integer { size = 12; align = 1; map = clock.clk.value; } := time12;
typealias integer { size = 16; align = 1; map = clock.clk.value; } := time16;
typealias integer { size = 48; align = 1; map = clock.clk.value; } := time48;
typealias integer { size = 1; align = 1; } := u1;
typealias integer { size = 2; align = 1; } := u2;
typealias integer { size = 3; align = 1; } := u3;
typealias integer { size = 4; align = 1; } := u4;
typealias integer { size = 8; align = 1; } := u8;
typealias integer { size = 16; align = 1; } := u16;
typealias integer { size = 32; align = 1; } := u32;
typealias integer { size = 40; align = 1; } := u40;
typealias integer { size = 48; align = 1; } := u48;

enum state : u2 {
	"idle" = 0,
	"busy" = 1,
};

trace {
	major = 1;
	minor = 8;
	byte_order = le;
	packet.header := struct {
		u32 magic;
		u32 stream_instance_id;
	};
};

stream {
	packet.context := struct {
		u16 packet_size;
		u16 content_size;
		time48 timestamp_begin;
		time48 timestamp_end;
		u40 packet_seq_num;
		u48 events_discarded;
	};
	event.header := struct {
		enum : u3 { burst = 3, compact = 0 ... 2, long_ = 4, full = 5 } id;
		variant <id> {
			struct { u2 id; time3 timestamp; } burst;
			struct { time12 timestamp; } compact;
			struct { u2 id; time16 timestamp; } long_;
			struct { u2 id; time48 timestamp; } full;
		} v;
	};
};

event {
	name = "write";
	id = 0;
	fields := struct {
		hex16 addr;
		hex32 data;
	};
};

event {
	name = "trigger";
	id = 1;
	fields := struct {
	};
};

event {
	name = ":report";
	id = 2;
	fields := struct {
		enum state;
	};
};
"#;

pub fn deflate(metadata: &str) -> Vec<u8> {
    let (mut compressor, mut deflated) =
        (CompressorOxide::new(create_comp_flags_from_zip_params(BEST_LEVEL, 0, 0)), Vec::new());
    compress_to_output(&mut compressor, DICTIONARY.as_bytes(), TDEFLFlush::Sync, |_| true);
    compress_to_output(&mut compressor, metadata.as_bytes(), TDEFLFlush::Finish, |bytes| {
        deflated.extend(bytes);
        true
    });
    deflated
}

pub fn inflate(deflated: &[u8]) -> Option<String> {
    // A stored block is a zero, its length, the length's complement, and its bytes.
    let length = DICTIONARY.len() as u16;
    let whole = [&[0][..], &length.to_le_bytes(), &(!length).to_le_bytes(), DICTIONARY.as_bytes(), deflated].concat();
    let mut text = decompress_to_vec_with_limit(&whole, LONGEST_METADATA_BYTES).ok()?;
    String::from_utf8(text.split_off(DICTIONARY.len())).ok()
}
