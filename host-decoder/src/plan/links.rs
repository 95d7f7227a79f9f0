//! Finds the fields that lengths and selectors refer to.
//!
//! Each set of target fields gets a slot. A target saves its value there, and the field that refers reads it.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::ptr;

use crate::metadata::{Dialect, FieldType, Kind, Length, Location, Member, Scope, TraceClass, VariantOption};

/// Types are identified by their address, since the model does not change while it is compiled.
type Key = *const FieldType;

/// Which option each value of a selector chooses.
#[derive(Clone, Debug)]
pub(crate) struct Choices {
    pub slot: usize,
    signed: bool,
    /// Sorted and disjoint.
    arms: Vec<(RangeInclusive<i128>, usize)>,
}

impl Choices {
    #[inline]
    pub fn choose(&self, word: u64) -> Option<usize> {
        let value = if self.signed { (word as i64).into() } else { i128::from(word) };
        let (range, option) = self.arms.get(self.arms.partition_point(|(range, _)| *range.end() < value))?;
        range.contains(&value).then_some(*option)
    }
}

#[derive(Default)]
pub(super) struct Links {
    slots: HashMap<Vec<Key>, usize>,
    saves: HashMap<Key, Vec<usize>>,
    references: HashMap<Key, Choices>,
    /// Event headers with a field that a later scope refers to.
    shared_headers: HashSet<Key>,
}

impl Links {
    pub fn resolve(trace: &TraceClass) -> Result<Self, String> {
        let mut resolver = Resolver { is_tsdl: trace.dialect == Dialect::Ctf1, ..Default::default() };
        resolver.scope(Scope::PacketHeader, &trace.packet_header).map_err(|e| format!("packet header: {e}"))?;
        for stream in &trace.streams {
            let in_stream = |problem| format!("stream {}: {problem}", stream.id);
            resolver.scope(Scope::PacketContext, &stream.packet_context).map_err(in_stream)?;
            resolver.scope(Scope::EventHeader, &stream.event_header).map_err(in_stream)?;
            resolver.scope(Scope::CommonContext, &stream.common_context).map_err(in_stream)?;
            for event in &stream.events {
                let in_event = |problem| format!("event `{}`: {problem}", event.name.as_deref().unwrap_or_default());
                resolver.scope(Scope::SpecificContext, &event.specific_context).map_err(in_event)?;
                resolver.scope(Scope::Payload, &event.payload).map_err(in_event)?;
            }
        }
        Ok(resolver.links)
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    /// The slots that a field's value goes to.
    pub fn saves(&self, ty: &FieldType) -> &[usize] {
        self.saves.get(&ptr::from_ref(ty)).map_or(&[], Vec::as_slice)
    }

    /// The same for a field and all those in it.
    pub fn saves_within(&self, ty: &FieldType) -> Vec<usize> {
        let mut slots = Vec::new();
        ty.walk(&mut |ty| slots.extend(self.saves(ty)));
        slots
    }

    /// For a type with a dynamic length or a selector.
    pub fn reference(&self, ty: &FieldType) -> &Choices {
        &self.references[&ptr::from_ref(ty)]
    }

    pub fn is_shared(&self, event_header: &FieldType) -> bool {
        self.shared_headers.contains(&ptr::from_ref(event_header))
    }
}

#[derive(Default)]
struct Resolver<'a> {
    links: Links,
    is_tsdl: bool,
    /// The scopes up to the current one.
    roots: Vec<Option<&'a FieldType>>,
    /// The types that contain the current one, outermost first.
    ancestors: Vec<&'a FieldType>,
    /// The integers and booleans met so far, and their scope.
    decoded: HashMap<Key, Scope>,
    /// The members of each structure that a path has gone through, by name.
    names: HashMap<Key, HashMap<&'a str, &'a Member>>,
    /// Targets and ranges handled so far, which can grow as the square of the metadata's size.
    work: usize,
}

impl<'a> Resolver<'a> {
    const MAX_WORK: usize = 4 * crate::limits::FIELD_TYPES;

    fn scope(&mut self, scope: Scope, root: &'a Option<FieldType>) -> Result<(), String> {
        self.roots.truncate(scope as usize);
        self.roots.push(root.as_ref());
        root.iter().try_for_each(|ty| self.visit(ty, scope))
    }

    fn visit(&mut self, ty: &'a FieldType, scope: Scope) -> Result<(), String> {
        match &ty.kind {
            Kind::Integer(_) | Kind::Bool(_) => _ = self.decoded.insert(ty, scope),
            Kind::String { length: Some(Length::Dynamic(location)), .. }
            | Kind::Blob { length: Length::Dynamic(location), .. }
            | Kind::Array { length: Length::Dynamic(location), .. }
            | Kind::Optional { selector: location, .. }
            | Kind::Variant { selector: location, .. } => self.link(ty, location, scope).map_err(|problem| {
                let path: Vec<_> = location.path.iter().map(|name| name.as_deref().unwrap_or("..")).collect();
                let is_selector = matches!(ty.kind, Kind::Optional { .. } | Kind::Variant { .. });
                format!("the {} `{}` {problem}", if is_selector { "selector" } else { "length" }, path.join("."))
            })?,
            _ => {}
        }
        self.ancestors.push(ty);
        ty.children().try_for_each(|child| self.visit(child, scope))?;
        self.ancestors.pop();
        Ok(())
    }

    fn link(&mut self, ty: &'a FieldType, location: &Location, scope: Scope) -> Result<(), String> {
        let targets = self.find(ty, location)?;
        let signed = targets[0].integer().is_some_and(|integer| integer.signed);
        let kind_of = |target: &FieldType| target.integer().map(|integer| integer.signed);
        if targets.iter().any(|target| kind_of(target) != kind_of(targets[0])) {
            return Err("names fields of different kinds".into());
        }
        let arms = disjoint(arms(ty, targets[0])?)?;
        self.work += arms.len();
        if self.work > Self::MAX_WORK {
            return Err(format!("takes the metadata past the limit of {} selector ranges", Self::MAX_WORK));
        }
        let keys: Vec<Key> = targets.iter().map(|&target| ptr::from_ref(target)).collect();
        if scope > Scope::EventHeader && self.decoded[&keys[0]] == Scope::EventHeader {
            self.links.shared_headers.extend(self.roots[Scope::EventHeader as usize].map(ptr::from_ref));
        }
        let fresh = self.links.slots.len();
        let slot = *self.links.slots.entry(keys).or_insert_with_key(|keys| {
            keys.iter().for_each(|&key| self.links.saves.entry(key).or_default().push(fresh));
            fresh
        });
        self.links.references.insert(ty, Choices { slot, signed, arms });
        Ok(())
    }

    /// The fields at `location`: several if its path goes through a variant.
    fn find(&mut self, source: &FieldType, location: &Location) -> Result<Vec<&'a FieldType>, String> {
        let mut names = Vec::new();
        let mut levels_up = 0;
        for name in location.path.iter() {
            match name {
                Some(name) => names.push(name.as_str()),
                None => levels_up += usize::from(names.pop().is_none()),
            }
        }
        let structures = self.ancestors.iter().rev().copied().filter(|ty| matches!(ty.kind, Kind::Struct(_)));
        let starts: Vec<_> = match location.origin {
            Some(scope) => self.roots.get(scope as usize).copied().flatten().into_iter().skip(levels_up).collect(),
            None if self.is_tsdl => structures.chain(self.roots.iter().rev().skip(1).flatten().copied()).collect(),
            None => structures.skip(levels_up).take(1).collect(),
        };
        let mut unfit = None;
        for start in starts {
            let mut targets = Vec::new();
            if self.descend(start, &names, source, &mut targets).is_none() || targets.is_empty() {
                continue;
            }
            // A variant declared in an outer structure keeps its tag when an inner field has the same name.
            if matches!(source.kind, Kind::Variant { .. }) && arms(source, targets[0]).is_err() {
                unfit.get_or_insert(targets);
            } else {
                return Ok(targets);
            }
        }
        unfit.ok_or_else(|| "does not name an earlier integer field".into())
    }

    fn descend(
        &mut self,
        ty: &'a FieldType,
        names: &[&str],
        source: &FieldType,
        targets: &mut Vec<&'a FieldType>,
    ) -> Option<()> {
        self.work += 1;
        let level = self.ancestors.iter().position(|&ancestor| ptr::eq(ancestor, ty));
        let towards_source = level.and_then(|level| self.ancestors.get(level + 1).copied());
        match &ty.kind {
            _ if ptr::eq(ty, source) || self.work > Self::MAX_WORK => None,
            Kind::Struct(_) => {
                let (name, rest) = names.split_first()?;
                let member = self.member(ty, name)?;
                self.descend(&member.ty, rest, source, targets)
            }
            Kind::Array { .. } => self.descend(towards_source?, names, source, targets),
            Kind::Optional { content, .. } => self.descend(content, names, source, targets),
            Kind::Variant { options, .. } if level.is_some() => {
                let inner = towards_source?;
                // TSDL may name the option on the way.
                let is_named = |name| options.iter().any(|o| ptr::eq(&o.member.ty, inner) && is_called(o, name));
                let skipped = self.is_tsdl && names.len() > 1 && is_named(names[0]);
                self.descend(inner, &names[usize::from(skipped)..], source, targets)
            }
            Kind::Variant { .. } => ty.children().try_for_each(|option| self.descend(option, names, source, targets)),
            _ => (names.is_empty() && self.decoded.contains_key(&ptr::from_ref(ty))).then(|| targets.push(ty)),
        }
    }

    fn member(&mut self, structure: &'a FieldType, name: &str) -> Option<&'a Member> {
        let names = self.names.entry(structure).or_insert_with(|| {
            let members = structure.members().iter();
            members.clone().map(|m| (&*m.name, m)).chain(members.map(|m| (&*m.declared, m))).collect()
        });
        names.get(name).copied()
    }
}

fn is_called(option: &VariantOption, name: &str) -> bool {
    *option.member.declared == *name || *option.member.name == *name
}

/// Checks that `target` is of a kind that `source` can use, and gives the option for each range of its values.
fn arms(source: &FieldType, target: &FieldType) -> Result<Vec<(RangeInclusive<i128>, usize)>, String> {
    let numbered = |ranges: &[RangeInclusive<i128>], option| ranges.iter().map(|r| (r.clone(), option)).collect();
    let arms: Vec<_> = match (&source.kind, target.integer()) {
        (Kind::Optional { .. }, None) => vec![(1..=u64::MAX.into(), 0)],
        (Kind::Optional { ranges, .. }, Some(_)) if ranges.is_empty() => {
            return Err("is an integer, so the optional needs `selector-field-ranges`".into());
        }
        (Kind::Optional { ranges, .. }, Some(_)) => numbered(ranges, 0),
        (Kind::Variant { .. }, None) => return Err("is not an integer".into()),
        (Kind::Variant { options, .. }, Some(_)) if options[0].ranges.is_some() => {
            let ranges = options.iter().map(|option| option.ranges.as_deref().unwrap_or_default());
            ranges.enumerate().flat_map(|(option, ranges)| -> Vec<_> { numbered(ranges, option) }).collect()
        }
        (Kind::Variant { options, .. }, Some(tag)) => {
            let members = options.iter().map(|option| &option.member).enumerate();
            let by_name: HashMap<&str, usize> =
                members.clone().map(|(i, m)| (&*m.name, i)).chain(members.map(|(i, m)| (&*m.declared, i))).collect();
            let option = |label: &str| by_name.get(label).or_else(|| by_name.get(label.strip_prefix('_')?)).copied();
            let chosen =
                tag.mappings.iter().filter_map(|m| -> Option<Vec<_>> { Some(numbered(&m.ranges, option(&m.label)?)) });
            let arms: Vec<_> = chosen.flatten().collect();
            if arms.is_empty() {
                return Err("is not an enumeration with a label for any option of the variant".into());
            }
            arms
        }
        (_, Some(length)) if !length.signed => Vec::new(),
        _ => return Err("is not an unsigned integer".into()),
    };
    Ok(arms)
}

fn disjoint(mut arms: Vec<(RangeInclusive<i128>, usize)>) -> Result<Vec<(RangeInclusive<i128>, usize)>, String> {
    arms.sort_by_key(|(range, _)| *range.start());
    let mut merged: Vec<(RangeInclusive<i128>, usize)> = Vec::new();
    for (range, option) in arms {
        match merged.last_mut().filter(|(last, _)| last.end() >= range.start()) {
            Some((last, same)) if *same == option => *last = *last.start()..=*last.end().max(range.end()),
            Some(_) => return Err(format!("chooses two options with the value {}", range.start())),
            None => merged.push((range, option)),
        }
    }
    Ok(merged)
}
