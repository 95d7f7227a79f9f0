//! What ELF files say of an address: its function, its line, and the instruction there.

use std::borrow::Cow;
use std::collections::HashMap;
use std::error::Error;
use std::fs;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use addr2line::gimli;
use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

/// One or more programs, such as a boot loader and an application, at the addresses that they run from.
#[derive(Debug, Default)]
pub struct Elf {
    /// By address. None overlap.
    functions: Vec<Function>,
    /// By address.
    lines: Vec<Line>,
    files: Vec<String>,
    /// The RISC-V instructions.
    pub(super) code: Vec<Code>,
}

/// A function, or the code from a label of an assembly file to the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// As the source has it.
    pub name: String,
    /// Its instructions.
    pub addresses: Range<u64>,
}

#[derive(Debug)]
struct Line {
    addresses: Range<u64>,
    file: usize,
    number: u32,
}

#[derive(Debug)]
pub(super) struct Code {
    pub start: u64,
    pub bytes: Vec<u8>,
    pub is_32_bit: bool,
}

/// An ELF file could not be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {} as a program", path.display())]
pub struct ElfError {
    path: PathBuf,
    source: Cause,
}

type Cause = Box<dyn Error + Send + Sync>;

impl Elf {
    /// Reads linked programs. They need their symbols, and for lines their debug information.
    pub fn open(paths: &[impl AsRef<Path>]) -> Result<Self, ElfError> {
        let mut elf = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            elf.add(path).map_err(|source| ElfError { path: path.to_owned(), source })?;
        }
        Ok(elf)
    }

    fn add(&mut self, path: &Path) -> Result<(), Cause> {
        let bytes = fs::read(path)?;
        let file = object::File::parse(&*bytes).map_err(|error| format!("it is not an ELF file: {error}"))?;
        if file.kind() == ObjectKind::Relocatable {
            return Err("it has not been linked, so its functions have no addresses yet".into());
        }
        let functions = functions(&file);
        if functions.is_empty() {
            return Err("it names no function; use the file from before `strip`".into());
        }
        self.functions.extend(functions);
        self.functions.sort_by_key(|function| function.addresses.start);
        if let Some([a, b]) = self.functions.windows(2).find(|pair| pair[0].addresses.end > pair[1].addresses.start) {
            return Err(format!("`{}` and `{}` of another program share addresses", a.name, b.name).into());
        }
        if let machine @ (Architecture::Riscv32 | Architecture::Riscv64) = file.architecture() {
            for section in file.sections().filter(|section| section.kind() == SectionKind::Text) {
                let is_32_bit = machine == Architecture::Riscv32;
                self.code.push(Code { start: section.address(), bytes: section.data()?.to_vec(), is_32_bit });
            }
        }
        self.add_lines(&file)
    }

    fn add_lines(&mut self, file: &object::File) -> Result<(), Cause> {
        let order = if file.is_little_endian() { gimli::RunTimeEndian::Little } else { gimli::RunTimeEndian::Big };
        let data = |id: gimli::SectionId| {
            file.section_by_name(id.name()).map_or(Ok(Cow::default()), |it| it.uncompressed_data())
        };
        let sections = gimli::DwarfSections::load(data)?;
        let context = addr2line::Context::from_dwarf(sections.borrow(|bytes| gimli::EndianSlice::new(bytes, order)))?;
        let mut known = HashMap::new();
        for (start, size, place) in context.find_location_range(0, u64::MAX)? {
            let Some((path, number)) = place.file.zip(place.line) else { continue };
            let file = *known.entry(path).or_insert_with(|| {
                self.files.push(path.rsplit(['/', '\\']).next().unwrap_or(path).to_owned());
                self.files.len() - 1
            });
            self.lines.push(Line { addresses: start..start.saturating_add(size), file, number });
        }
        self.lines.sort_by_key(|line| line.addresses.start);
        Ok(())
    }

    /// All functions, by address.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The index in [`Self::functions`] of the one that has `address`.
    #[inline]
    pub fn function_at(&self, address: u64) -> Option<usize> {
        let index = self.functions.partition_point(|function| function.addresses.start <= address).checked_sub(1)?;
        self.functions[index].addresses.contains(&address).then_some(index)
    }

    /// The name of the source file, without its folder, and the line that `address` was compiled from.
    pub fn line_at(&self, address: u64) -> Option<(&str, u32)> {
        let line = &self.lines[self.lines.partition_point(|line| line.addresses.start <= address).checked_sub(1)?];
        line.addresses.contains(&address).then(|| (&*self.files[line.file], line.number))
    }

    /// The addresses of the function `name`, if exactly one has that name.
    pub fn addresses_of(&self, name: &str) -> Option<RangeInclusive<u64>> {
        let mut namesakes = self.functions.iter().filter(|function| function.name == name);
        let Range { start, end } = namesakes.next().filter(|_| namesakes.next().is_none())?.addresses;
        Some(start..=end - 1)
    }
}

/// The file's functions, by address. A label with no size reaches to the next.
fn functions(file: &object::File) -> Vec<Function> {
    let found = file.symbols().filter_map(|symbol| {
        let section =
            file.section_by_index(symbol.section_index()?).ok().filter(|it| it.kind() == SectionKind::Text)?;
        // Names that start so are the assembler's own.
        let name =
            symbol.name().ok().filter(|name| !name.is_empty() && !name.starts_with('$') && !name.starts_with(".L"))?;
        let is_function = symbol.kind() == SymbolKind::Text;
        (is_function || matches!(symbol.kind(), SymbolKind::Label | SymbolKind::Unknown)).then_some(())?;
        // On Arm, the lowest bit says which instruction set a function has.
        let start = symbol.address() & !u64::from(file.architecture() == Architecture::Arm);
        let section_end = section.address().saturating_add(section.size());
        let end = if symbol.size() > 0 { start.saturating_add(symbol.size()) } else { section_end };
        let rank = (symbol.size() == 0, !is_function, symbol.is_weak(), symbol.is_local(), name.starts_with('_'));
        ((section.address()..section_end).contains(&start)).then_some((start, rank, end, name))
    });
    let mut found: Vec<_> = found.collect();
    found.sort();
    let (mut functions, mut sized_until) = (Vec::<Function>::new(), 0);
    for (start, (is_unsized, ..), end, name) in found {
        if start < sized_until || functions.last().is_some_and(|last| last.addresses.start == start) {
            continue;
        }
        if let Some(last) = functions.last_mut() {
            last.addresses.end = last.addresses.end.min(start);
        }
        sized_until = if is_unsized { start } else { end };
        functions
            .push(Function { name: addr2line::demangle_auto(name.into(), None).into_owned(), addresses: start..end });
    }
    functions
}
