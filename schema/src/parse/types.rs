//! Type names: `u12`, `bool`, `u8[4]`, `u8[..16]`, `string[8]`.

use super::item::Item;
use super::{Result, units};
use crate::error::quoted;
use crate::limits;
use crate::model::Type;

const ALL: &str = "the types are `u1` to `u1024`, `i1` to `i1024`, `bool`, `f32`, `f64`, `string[16]`, \
                   arrays such as `u8[4]` and dynamic arrays such as `u8[..16]`";

/// One pair of brackets.
struct Dimension {
    length: u32,
    dynamic: bool,
}

/// Dimensions run from the outermost to the innermost, as in C. A string's last one is its bytes.
pub fn read(item: &Item) -> Result<Type> {
    let written = item.as_text().ok_or_else(|| item.mistake("a type is a name in quotes, such as \"u8\"", ALL))?;
    let text = units::squeezed(written);
    let (name, brackets) = text.split_at(text.find('[').unwrap_or(text.len()));
    if let Some(bits) = width_of_bit_range(brackets) {
        let suggestion = format!("write \"u{bits}\", or \"i{bits}\" if it is signed");
        return Err(item.mistake("a type gives its width, not a range of bits", suggestion));
    }
    let mut dimensions = dimensions(item, brackets)?;
    let mut ty = if name == "string" {
        let suggestion = "give its most bytes, as in \"string[16]\"";
        Type::String {
            max_bytes: dimensions.pop().ok_or_else(|| item.mistake("a string needs a size", suggestion))?.length,
        }
    } else {
        scalar(item, name)?
    };
    for (depth, Dimension { length, dynamic }) in dimensions.into_iter().enumerate().rev() {
        check_size(item, &ty)?;
        let element = Box::new(ty);
        ty = match dynamic {
            false => Type::Array { element, length },
            true if depth == 0 => Type::DynamicArray { element, max_length: length },
            true => {
                return Err(
                    item.mistake("only an array's first dimension can be dynamic", "write, say, \"u8[..4][2]\"")
                );
            }
        };
    }
    check_size(item, &ty)?;
    Ok(ty)
}

/// The type of an array's elements, however deep; any other type itself.
pub fn innermost(ty: &mut Type) -> &mut Type {
    match ty {
        Type::Array { element, .. } | Type::DynamicArray { element, .. } => innermost(element),
        other => other,
    }
}

/// Whether `ty` is one number, of any width.
pub fn is_number(ty: &Type) -> bool {
    matches!(ty, Type::Integer { .. } | Type::Bool | Type::Float { .. })
}

/// Whether `ty` is one number of at most 64 bits.
pub fn is_scalar(ty: &Type) -> bool {
    is_number(ty) && ty.port_bits() <= 64
}

pub fn has_dynamic_array(ty: &Type) -> bool {
    match ty {
        Type::Struct(members) => members.iter().any(|member| has_dynamic_array(&member.ty)),
        other => matches!(other, Type::DynamicArray { .. }),
    }
}

fn scalar(item: &Item, name: &str) -> Result<Type> {
    let (family, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let unknown = |suggestion: String| item.mistake(format!("unknown type {}", quoted(name)), suggestion);
    let instead = |better: &str| unknown(format!("did you mean `{better}`?"));
    match (family, digits.parse::<u64>().ok()) {
        _ if name == "bool" => Ok(Type::Bool),
        ("f", Some(bits @ (32 | 64))) => Ok(Type::Float { bits: bits as u32 }),
        ("u" | "i", Some(bits)) if (1..=limits::INTEGER_BITS.into()).contains(&bits) => {
            Ok(Type::Integer { bits: bits as u32, signed: family == "i", base: 10, labels: None })
        }
        ("u" | "i", Some(bits)) => {
            let cause = format!("an integer has 1 to {} bits, not {bits}", limits::INTEGER_BITS);
            Err(item.mistake(cause, "use the signal's width, or an array such as \"u64[32]\" for a wider one"))
        }
        ("uint" | "unsigned", _) if !digits.is_empty() => Err(instead(&format!("u{}", digits.trim_end_matches('t')))),
        ("int" | "s" | "signed", _) if !digits.is_empty() => {
            Err(instead(&format!("i{}", digits.trim_end_matches('t'))))
        }
        ("double" | "real", _) | ("float", Some(64)) => Err(instead("f64")),
        ("float" | "f", _) => Err(instead("f32")),
        ("boolean" | "bit" | "logic" | "wire", None) => Err(instead("bool")),
        _ => Err(unknown(format!("{ALL}; an enumeration is written {{ type = \"u4\", enum = \"NAME\" }}"))),
    }
}

/// Recognises Verilog's `[7:0]`.
fn width_of_bit_range(brackets: &str) -> Option<u64> {
    let (left, right) = brackets.strip_prefix('[')?.strip_suffix(']')?.split_once(':')?;
    Some(u64::from(left.parse::<u32>().ok()?.abs_diff(right.parse().ok()?)) + 1)
}

fn dimensions(item: &Item, mut brackets: &str) -> Result<Vec<Dimension>> {
    let malformed = || {
        let cause = format!("brackets in a type hold a length from 1 to {}", limits::EVENT_BITS);
        item.mistake(cause, "write \"u8\" for 8 bits, \"u8[4]\" for four of those, or \"u8[..4]\" for up to four")
    };
    let mut dimensions = Vec::new();
    while !brackets.is_empty() {
        let (inside, rest) = brackets.strip_prefix('[').and_then(|rest| rest.split_once(']')).ok_or_else(malformed)?;
        let most = ["..=", "..", "<="].iter().find_map(|mark| inside.strip_prefix(mark));
        let length = units::integer(most.unwrap_or(inside)).filter(|n| (1..=limits::EVENT_BITS.into()).contains(n));
        dimensions.push(Dimension { length: length.ok_or_else(malformed)? as u32, dynamic: most.is_some() });
        if dimensions.len() > limits::NESTING {
            return Err(item.mistake(format!("an array has at most {} dimensions", limits::NESTING), "flatten it"));
        }
        brackets = rest;
    }
    Ok(dimensions)
}

fn check_size(item: &Item, ty: &Type) -> Result<()> {
    if ty.port_bits() > limits::EVENT_BITS {
        let cause = format!("this type has more than the {} bits that an event can hold", limits::EVENT_BITS);
        return Err(item.mistake(cause, "shorten it, or send it in several events"));
    }
    Ok(())
}

/// An integer of at most 64 bits, or a Boolean.
pub fn is_integer(ty: &Type) -> bool {
    is_scalar(ty) && !matches!(ty, Type::Float { .. })
}
