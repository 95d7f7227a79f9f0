//! Breaks a long line of code where its structure is loosest.

pub(super) const COLUMNS: usize = 116;
/// Where a line may break, the loosest first.
const SEPARATORS: [&str; 11] = [" <= ", " = ", ", ", " ? ", " : ", " || ", " | ", " ^ ", " && ", " & ", " + "];
const CONTINUATION: usize = 2;

/// The lines of `text`, which starts at column `indent`.
pub(super) fn lines(text: &str, indent: usize) -> Vec<String> {
    let pieces = if indent + text.len() > COLUMNS { split(text) } else { None };
    let Some((separator, pieces)) = pieces else { return vec![format!("{:indent$}{}", "", text.trim_end())] };
    // Each term of a sum of products stands on a line of its own. Other pieces fill their lines.
    let are_terms = [" || ", " | ", " : "].contains(&separator) && pieces.iter().any(|piece| piece.starts_with('('));
    let mut filled: Vec<String> = Vec::new();
    for piece in pieces {
        match filled.last_mut() {
            Some(line) if !are_terms && indent + CONTINUATION + line.len() + piece.trim_end().len() <= COLUMNS => {
                *line += piece
            }
            _ => filled.push(piece.to_owned()),
        }
    }
    // The terms of an expression line up, and the parts of one that opens with a bracket stand inside it.
    let is_flush = are_terms && !opens_a_group(&filled[0]);
    let later = if is_flush { indent } else { indent + CONTINUATION };
    filled
        .iter()
        .enumerate()
        .flat_map(|(at, line)| lines(line.trim_end(), if at == 0 { indent } else { later }))
        .collect()
}

fn depth_change(byte: u8) -> i32 {
    i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte))
}

fn opens_a_group(text: &str) -> bool {
    text.bytes().map(depth_change).sum::<i32>() > 0
}

/// `text` cut after each of its loosest separators, among those inside the fewest brackets.
fn split(text: &str) -> Option<(&'static str, Vec<&str>)> {
    let (mut depth, mut found) = (0, Vec::new());
    for (at, byte) in text.bytes().enumerate() {
        depth += depth_change(byte);
        let rank = SEPARATORS.iter().position(|separator| text.as_bytes()[at..].starts_with(separator.as_bytes()));
        found.extend(rank.map(|rank| ((depth, rank), at + SEPARATORS[rank].len())));
    }
    let loosest = found.iter().map(|(order, _)| *order).min()?;
    let ends = found.iter().filter(|(order, _)| *order == loosest).map(|(_, end)| *end);
    let cuts: Vec<_> = [0].into_iter().chain(ends).chain([text.len()]).collect();
    Some((SEPARATORS[loosest.1], cuts.windows(2).map(|cut| &text[cut[0]..cut[1]]).collect()))
}
