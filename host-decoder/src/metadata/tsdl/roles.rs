//! Gives roles to the fields that CTF 1.8 knows by their names, and a clock to each stream.

use std::sync::Arc;

use crate::metadata::{Clock, FieldType, Integer, Kind, Length, Member, Role, StreamClass, TraceClass};

pub(super) fn assign(trace: &mut TraceClass) -> Result<(), String> {
    for (index, member) in members(&mut trace.packet_header).iter_mut().enumerate() {
        member.is_uuid = &*member.name == "uuid" && is_sixteen_bytes(&member.ty);
        let Kind::Integer(integer) = &mut member.ty.kind else { continue };
        integer.roles.extend(match &*member.name {
            "magic" if index > 0 || integer.size() != 32 => {
                return Err("`magic` must be the first field of the packet header, and 32 bits long".into());
            }
            "magic" => Some(Role::Magic),
            "stream_id" => Some(Role::StreamClassId),
            "stream_instance_id" => Some(Role::StreamId),
            _ => None,
        });
    }
    for stream in trace.streams.iter_mut() {
        assign_stream(stream, &mut trace.clocks).map_err(|problem| format!("stream {}: {problem}", stream.id))?;
    }
    Ok(())
}

fn members(scope: &mut Option<FieldType>) -> &mut [Member] {
    match scope {
        Some(FieldType { kind: Kind::Struct(members), .. }) => members,
        _ => &mut [],
    }
}

fn is_sixteen_bytes(ty: &FieldType) -> bool {
    matches!(&ty.kind, Kind::Array { element, length: Length::Static(16) }
        if element.integer().is_some_and(|byte| byte.size() == 8))
}

/// Calls `visit` on each integer within `ty`, with its name if it is a member of a structure.
fn each_integer(ty: &mut FieldType, name: &str, visit: &mut impl FnMut(&str, &mut Integer)) {
    match &mut ty.kind {
        Kind::Integer(integer) => visit(name, integer),
        Kind::Struct(members) => members.iter_mut().for_each(|m| each_integer(&mut m.ty, &m.name, visit)),
        Kind::Variant { options, .. } => options.iter_mut().for_each(|o| each_integer(&mut o.member.ty, "", visit)),
        Kind::Array { element, .. } => each_integer(element, "", visit),
        _ => {}
    }
}

fn assign_stream(stream: &mut StreamClass, clocks: &mut Vec<Clock>) -> Result<(), String> {
    // For each timestamp, the clock that it names.
    let mut timestamps: Vec<Option<Arc<str>>> = Vec::new();
    let has_end = members(&mut stream.packet_context).iter().any(|member| &*member.name == "timestamp_end");
    for member in members(&mut stream.packet_context) {
        let Kind::Integer(integer) = &mut member.ty.kind else { continue };
        let role = match &*member.name {
            "packet_size" => Role::PacketSize,
            "content_size" => Role::ContentSize,
            "events_discarded" => Role::Discarded,
            "packet_seq_num" => Role::SequenceNumber,
            "timestamp_begin" => Role::Timestamp,
            "timestamp_end" => Role::EndTimestamp,
            name if integer.clock.is_some() && !has_end && name.ends_with("_end") => Role::EndTimestamp,
            _ if integer.clock.is_some() => Role::Timestamp,
            _ => continue,
        };
        integer.roles.push(role);
        if matches!(role, Role::Timestamp | Role::EndTimestamp) {
            timestamps.push(integer.clock.clone());
        }
    }
    if let Some(header) = &mut stream.event_header {
        each_integer(header, "", &mut |name, integer| {
            if name == "id" {
                integer.roles.push(Role::EventId);
            }
            if name == "timestamp" || integer.clock.is_some() {
                integer.roles.push(Role::Timestamp);
                timestamps.push(integer.clock.clone());
            }
        });
    }
    let events = stream.events.iter_mut().flat_map(|event| [&mut event.specific_context, &mut event.payload]);
    for scope in events.chain([&mut stream.common_context]).flatten() {
        each_integer(scope, "", &mut |_, integer| {
            if integer.clock.is_some() {
                integer.roles.push(Role::Timestamp);
                timestamps.push(integer.clock.clone());
            }
        });
    }
    let mut named = timestamps.iter().flatten();
    stream.clock = match named.next() {
        Some(name) => match named.find(|&other| other != name) {
            Some(other) => return Err(format!("its timestamps count two clocks, `{name}` and `{other}`")),
            None => clocks.iter().position(|clock| *clock.name == **name),
        },
        None if timestamps.is_empty() => None,
        None if clocks.len() > 1 => return Err("there are several clocks, so its timestamps need a `map`".into()),
        None => {
            if clocks.is_empty() {
                clocks.push(Clock::new("default".into(), 1_000_000_000, 0, 0)?);
            }
            Some(0)
        }
    };
    Ok(())
}
