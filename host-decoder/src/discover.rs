//! Finds the traces below a folder, and groups their files into streams.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::metadata::{ByteOrder, Dialect, Identity, Siblings};
use crate::stream::file::FileWalk;
use crate::stream::source::{Source, StreamFile};
use crate::{
    Class, Error, Fault, Metadata, Notice, NoticeKind, PACKET_MAGIC, PacketInfo, Segment, Stream, Trace, Window, limits,
};

const METADATA: &str = "metadata";

/// A segment whose files are yet to be looked at.
type Found = (Segment, Vec<StreamFile>);

pub(crate) fn open(root: &Path) -> Result<Trace, Error> {
    if !fs::metadata(root).map_err(Error::io(root))?.is_dir() {
        return Err(Error::NotAFolder(root.into()));
    }
    let mut found = Vec::new();
    // A link to a folder above would lead to traces that were not asked for.
    let mut seen = root.canonicalize().map_err(Error::io(root))?.ancestors().skip(1).map(Path::to_owned).collect();
    search(root, &mut seen, &mut Siblings::default(), &mut found)?;
    if found.is_empty() {
        return Err(Error::NoTrace(root.into()));
    }
    assemble(join_chunks(found))
}

pub(crate) fn from_bytes(metadata: Arc<Metadata>, files: impl IntoIterator<Item = Vec<u8>>) -> Result<Trace, Error> {
    let file = |(index, bytes)| StreamFile::new(format!("stream_{index}").into(), Some(bytes));
    let files: Vec<_> = files.into_iter().enumerate().map(file).collect();
    let is_live = files.is_empty();
    let mut trace = assemble(vec![(Segment { path: PathBuf::new(), metadata: metadata.clone() }, files)])?;
    if is_live {
        let firsts = first_classes(&metadata, 0).into_iter().enumerate();
        let stream = |(class, first_class)| Stream {
            metadata: metadata.clone(),
            segment: 0,
            class,
            id: None,
            first_class,
            files: Vec::new(),
        };
        trace.streams = firsts.map(stream).collect();
    }
    Ok(trace)
}

/// A folder that links lead to more than once is read once.
fn search(
    folder: &Path,
    seen: &mut HashSet<PathBuf>,
    siblings: &mut Siblings,
    found: &mut Vec<Found>,
) -> Result<(), Error> {
    if !seen.insert(folder.canonicalize().map_err(Error::io(folder))?) {
        return Ok(());
    }
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(Error::io(folder))?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    let metadata = folder.join(METADATA);
    if metadata.is_file() {
        let paths = entries.iter().map(|entry| entry.path()).filter(|path| *path != metadata && path.is_file());
        let files = paths.map(|path| StreamFile::new(path, None)).collect();
        found.push((Segment { path: folder.into(), metadata: read_metadata(metadata, siblings)? }, files));
    }
    let mut folders: Vec<_> = entries.iter().map(fs::DirEntry::path).filter(|path| path.is_dir()).collect();
    folders.sort_by_cached_key(|path| path.is_symlink());
    folders.iter().try_for_each(|folder| search(folder, seen, siblings, found))
}

fn read_metadata(path: PathBuf, siblings: &mut Siblings) -> Result<Arc<Metadata>, Error> {
    let mut bytes = Vec::new();
    let read = File::open(&path).and_then(|file| file.take(limits::METADATA_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(Error::io(&path))?;
    siblings.parse(&bytes).map_err(|source| Error::Metadata { path, source })
}

/// Makes one segment of the folders that are chunks of one trace. Later chunks only add to the metadata.
fn join_chunks(found: Vec<Found>) -> Vec<Found> {
    let classes = |segment: &Segment| segment.metadata.streams.iter().map(|s| 1 + s.events.len()).sum::<usize>();
    let mut joined: Vec<Found> = Vec::new();
    let mut by_identity = HashMap::new();
    for (segment, files) in found {
        let metadata = &segment.metadata;
        let identity = &metadata.identity;
        let is_unique = identity.uid.is_some() && (identity.name.is_some() || metadata.dialect == Dialect::Ctf1);
        let index = if is_unique { *by_identity.entry(identity.clone()).or_insert(joined.len()) } else { joined.len() };
        match joined.get_mut(index) {
            None => joined.push((segment, files)),
            Some((first, all_files)) => {
                all_files.extend(files);
                if classes(&segment) > classes(first) {
                    *first = segment;
                }
            }
        }
    }
    // Babeltrace's order for events of the same time.
    joined.sort_by_cached_key(|(segment, _)| {
        let Identity { namespace, name, uid } = segment.metadata.identity.clone();
        let host = segment.metadata.env_string("hostname").unwrap_or_default();
        let name = name.unwrap_or_else(|| format!("{host}/{}", segment.path.display()));
        (namespace.is_none(), namespace, name, uid)
    });
    joined
}

/// For each stream class, the index of its first event class if the segment's classes start at `first`.
fn first_classes(metadata: &Metadata, mut first: usize) -> Vec<usize> {
    let start = |stream: &crate::metadata::StreamClass| {
        first += stream.events.len();
        first - stream.events.len()
    };
    metadata.streams.iter().map(start).collect()
}

fn assemble(found: Vec<Found>) -> Result<Trace, Error> {
    let (segments, classes, streams, notices) = Default::default();
    let mut trace = Trace { segments, classes, streams, notices, window: Window::default(), size: 0 };
    for (segment, files) in found {
        let (metadata, index) = (&segment.metadata, trace.segments.len());
        let version = metadata.odd_minor_version.map(NoticeKind::MinorVersion);
        trace.notices.extend(version.map(|kind| Notice::about(segment.path.join(METADATA).into(), kind)));
        let firsts = first_classes(metadata, trace.classes.len());
        for (stream, class) in metadata.streams.iter().enumerate() {
            let scale = class.clock.map(|clock| metadata.clocks[clock].scale);
            let class_of = |event| Class { metadata: metadata.clone(), segment: index, stream, event, scale };
            trace.classes.extend((0..class.events.len()).map(class_of));
        }
        let mut streams: Vec<Stream> = Vec::new();
        let mut by_id = HashMap::new();
        for mut file in files {
            let Some(info) = first_packet(metadata, &mut file, &mut trace)? else { continue };
            let (class, id) = (info.stream_class, info.stream_id);
            file.begin = info.begin;
            let is_part = info.begin.is_some() && id.is_some();
            let at = if is_part { *by_id.entry((class, id)).or_insert(streams.len()) } else { streams.len() };
            if at == streams.len() {
                let (metadata, first_class) = (metadata.clone(), firsts[class]);
                streams.push(Stream { metadata, segment: index, class, id, first_class, files: Vec::new() });
            }
            streams[at].files.push(file);
        }
        streams.iter_mut().for_each(|stream| stream.files.sort_by_key(|file| file.begin));
        streams.sort_by_key(|stream| (stream.class, stream.id));
        trace.streams.extend(streams);
        trace.segments.push(segment);
    }
    Ok(trace)
}

/// What the first good packet of `file` says. If it has none, `trace` gets a notice of why.
fn first_packet(metadata: &Metadata, file: &mut StreamFile, trace: &mut Trace) -> Result<Option<PacketInfo>, Error> {
    let bytes = file.open()?;
    if is_stray(metadata, &file.path, &bytes) {
        trace.notices.push(Notice::about(file.path.clone(), NoticeKind::StrayFile));
        return Ok(None);
    }
    file.size = bytes.len() as u64;
    trace.size += file.size;
    let mut skipped = None;
    let packet = FileWalk::over(metadata, file, bytes.clone()).next(|notice| skipped = Some(notice))?;
    if packet.is_none() {
        if let Some((offset, source)) = other_schema(metadata, &bytes) {
            return Err(Error::Refused { path: file.path.to_path_buf(), offset: offset as u64, source });
        }
        if let Some(
            notice @ Notice { kind: NoticeKind::Damage { fault: fault @ (Fault::Magic(_) | Fault::Uuid), .. }, .. },
        ) = &skipped
            && let Some(first) = read_tolerantly(metadata, file, bytes)
        {
            trace.notices.push(Notice { kind: NoticeKind::Tolerated(*fault), ..notice.clone() });
            return Ok(Some(first));
        }
        trace.notices.extend(skipped);
    }
    Ok(packet.map(|packet| packet.info))
}

/// Babeltrace checks neither magic numbers nor UUIDs, so there are traces that get them wrong throughout.
/// Such a file is read if it is whole packets from start to end; this gives the first.
fn read_tolerantly(metadata: &Metadata, file: &mut StreamFile, bytes: Arc<Source>) -> Option<PacketInfo> {
    file.tolerant = metadata.plan.layout.is_none();
    let mut walk = FileWalk::over(metadata, file, bytes);
    let (mut first, mut is_whole) = (None, true);
    while is_whole && let Some(packet) = walk.next(|_| is_whole = false).ok()? {
        is_whole &= !packet.is_cut_off();
        first = first.or(Some(packet.info));
    }
    first.filter(|_| is_whole)
}

/// Whether a file is something like a README. With no magic number to go by, its name must say so too.
fn is_stray(metadata: &Metadata, path: &Path, bytes: &[u8]) -> bool {
    const NAMES: [&str; 4] = ["readme", "license", "notes", "metadata"];
    const EXTENSIONS: [&str; 10] = ["txt", "md", "rst", "log", "json", "jsonl", "csv", "toml", "yaml", "yml"];
    let is_among = |part: Option<&std::ffi::OsStr>, known: &[&str]| {
        part.is_some_and(|part| known.iter().any(|known| part.eq_ignore_ascii_case(known)))
    };
    let is_text = || !bytes.is_empty() && bytes.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace());
    match metadata.plan.magic {
        Some(magic) => is_text() && memchr::memmem::find(bytes, &magic).is_none(),
        None => (is_among(path.file_stem(), &NAMES) || is_among(path.extension(), &EXTENSIONS)) && is_text(),
    }
}

/// For a file with no good packet: whether its packets are those of another core, whose headers may differ in
/// anything but starting with the magic number and the layout.
fn other_schema(metadata: &Metadata, bytes: &[u8]) -> Option<(usize, Fault)> {
    let expected = metadata.plan.layout?;
    let layouts = |order| {
        let (magic, read): (_, fn([u8; 4]) -> u32) = match order {
            ByteOrder::Little => (PACKET_MAGIC.to_le_bytes(), u32::from_le_bytes),
            ByteOrder::Big => (PACKET_MAGIC.to_be_bytes(), u32::from_be_bytes),
        };
        let offset = memchr::memmem::find(bytes, &magic)?;
        Some((offset, u64::from(read(*bytes[offset + 4..].first_chunk()?))))
    };
    let (offset, found) = [ByteOrder::Little, ByteOrder::Big].into_iter().filter_map(layouts).min()?;
    (found != expected).then_some((offset, Fault::OtherSchema { expected, found }))
}
