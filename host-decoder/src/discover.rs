//! Finds the traces below a folder, and groups their files into streams.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, FileType};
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
const USUAL_METADATA_BYTES: usize = 16 << 10;

/// A segment whose files are yet to be looked at.
type Found = (Segment, Vec<StreamFile>);

pub(crate) fn open(root: &Path) -> Result<Trace, Error> {
    if !fs::metadata(root).map_err(Error::io(root))?.is_dir() {
        return Err(Error::NotAFolder(root.into()));
    }
    let real = root.canonicalize().map_err(Error::io(root))?;
    // A link to a folder above would lead to traces that were not asked for.
    let mut search = Search { seen: real.ancestors().skip(1).map(Path::to_owned).collect(), ..Search::default() };
    search.folder(root, real)?;
    let found = search.found;
    if found.is_empty() {
        return Err(Error::NoTrace(root.into()));
    }
    assemble(join_chunks(found))
}

pub(crate) fn from_bytes(metadata: Arc<Metadata>, files: impl IntoIterator<Item = Vec<u8>>) -> Result<Trace, Error> {
    let file = |(index, bytes)| StreamFile::new(format!("stream_{index}").into(), Some(bytes));
    let files: Vec<_> = files.into_iter().enumerate().map(file).collect();
    let is_live = files.is_empty();
    let mut trace = assemble(vec![(Segment::new(PathBuf::new(), metadata.clone()), files)])?;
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

#[derive(Default)]
struct Search {
    /// A folder that links lead to more than once is read once.
    seen: HashSet<PathBuf>,
    siblings: Siblings,
    found: Vec<Found>,
}

impl Search {
    /// `real` is the same path without links.
    fn folder(&mut self, folder: &Path, real: PathBuf) -> Result<(), Error> {
        if !self.seen.insert(real.clone()) {
            return Ok(());
        }
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(folder).map_err(Error::io(folder))? {
            let entry = entry.map_err(Error::io(folder))?;
            let (name, own) = (entry.file_name(), entry.file_type());
            let is_link = own.as_ref().is_ok_and(FileType::is_symlink);
            match if is_link { fs::metadata(entry.path()).map(|it| it.file_type()) } else { own } {
                _ if name.as_encoded_bytes().starts_with(b".") => {}
                Ok(kind) if kind.is_file() => files.push(name),
                Ok(kind) if kind.is_dir() => folders.push((is_link, name)),
                _ => {}
            }
        }
        files.sort_unstable();
        if let Ok(index) = files.binary_search(&METADATA.into()) {
            let segment = Segment::new(folder.into(), self.metadata(folder.join(files.remove(index)))?);
            self.found.push((segment, files.iter().map(|name| StreamFile::new(folder.join(name), None)).collect()));
        }
        folders.sort_unstable();
        folders.into_iter().try_for_each(|(is_link, name)| {
            let path = folder.join(&name);
            self.folder(&path, if is_link { path.canonicalize().map_err(Error::io(&path))? } else { real.join(name) })
        })
    }

    fn metadata(&mut self, path: PathBuf) -> Result<Arc<Metadata>, Error> {
        let mut bytes = Vec::with_capacity(USUAL_METADATA_BYTES);
        let most = limits::METADATA_BYTES as u64 + 1;
        File::open(&path).and_then(|file| file.take(most).read_to_end(&mut bytes)).map_err(Error::io(&path))?;
        self.siblings.parse(bytes).map_err(|source| Error::Metadata { path, source })
    }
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
    let mut first_of_plan = HashMap::new();
    for (mut segment, files) in found {
        let (metadata, index) = (&segment.metadata, trace.segments.len());
        let version = metadata.odd_minor_version.map(NoticeKind::MinorVersion);
        trace.notices.extend(version.map(|kind| Notice::about(segment.path.join(METADATA).into(), kind)));
        segment.first_class = *first_of_plan.entry(Arc::as_ptr(&metadata.plan)).or_insert_with(|| {
            let first = trace.classes.len();
            for (stream, class) in metadata.streams.iter().enumerate() {
                let class_of = |event| Class { metadata: metadata.clone(), stream, event };
                trace.classes.extend((0..class.events.len()).map(class_of));
            }
            first
        });
        let firsts = first_classes(metadata, segment.first_class);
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
                streams.push(Stream { metadata, segment: index, class, id, first_class, files: Vec::with_capacity(1) });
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
