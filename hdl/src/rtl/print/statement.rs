//! Arranges the assignments of a process as a person would: one `if` for all that share a condition, and a `case` for
//! a run of comparisons.

use std::collections::HashMap;

use super::expression::Expressions;
use super::text::Text;
use crate::rtl::netlist::{Node, OneHot, Sig};

pub(super) enum Statement {
    Assign(String),
    If { condition: String, then: Vec<Statement>, otherwise: Vec<Statement> },
    Case { selector: String, arms: Vec<(String, Vec<Statement>)> },
}

/// A register or wire, which takes the value of the first of `arms` whose condition holds.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub name: &'a str,
    pub arms: &'a [(Sig, Sig)],
}

/// A condition of the form `selector == label && rest`.
struct Comparison<'a> {
    selector: String,
    label: Sig,
    rest: &'a [Sig],
}

pub(super) struct Statements<'a> {
    pub expressions: Expressions<'a>,
    /// `<=` or `=`.
    pub operator: &'static str,
}

impl Statements<'_> {
    pub fn of(&self, targets: &[Target]) -> Vec<Statement> {
        let mut statements = Vec::new();
        let (mut groups, mut group_of) = (Vec::<(String, Vec<Target>)>::new(), HashMap::new());
        for target in targets {
            let Some(&(condition, value)) = target.arms.first() else { continue };
            if let Some(case) = self.case(*target) {
                statements.extend(case);
            } else if self.expressions.is_always(condition) {
                statements.push(self.assignment(target.name, value));
            } else {
                let condition = self.expressions.text(condition);
                let group = *group_of.entry(condition.clone()).or_insert(groups.len());
                groups.extend((group == groups.len()).then(|| (condition, Vec::new())));
                groups[group].1.push(*target);
            }
        }
        statements.sort_by_key(|statement| !matches!(statement, Statement::Assign(_)));
        statements.extend(groups.into_iter().map(|(condition, group)| {
            let later: Vec<_> = group.iter().map(|target| Target { arms: &target.arms[1..], ..*target }).collect();
            let then = group.iter().map(|target| self.assignment(target.name, target.arms[0].1)).collect();
            Statement::If { condition, then, otherwise: self.of(&later) }
        }));
        statements
    }

    /// The next state of a one-hot machine, in `name`. A `case (1'b1)` would cost a LUT for each state.
    pub fn next_state(&self, name: &str, machine: &OneHot) -> Vec<Statement> {
        let text = |signal| self.expressions.text(signal);
        let enter =
            |state: usize| vec![Statement::Assign(format!("{name}[{}] = 1'b1;", text(machine.states[state].number)))];
        let states = machine.states.iter().enumerate().map(|(number, state)| {
            let body = state.exits.iter().rfold(enter(number), |otherwise, &(condition, to)| {
                let then = enter(to);
                if self.expressions.is_always(condition) {
                    then
                } else {
                    vec![Statement::If { condition: text(condition), then, otherwise }]
                }
            });
            Statement::If { condition: text(state.is_current), then: body, otherwise: Vec::new() }
        });
        [Statement::Assign(format!("{name} = {}'d0;", machine.states.len()))].into_iter().chain(states).collect()
    }

    /// One `?:` stays as it is. Several become `if` and `else`.
    fn assignment(&self, name: &str, value: Sig) -> Statement {
        if self.expressions.is_nested_choice(value) { self.branches(name, value) } else { self.plain(name, value) }
    }

    fn branches(&self, name: &str, value: Sig) -> Statement {
        let Node::Mux(condition, then, otherwise) = *self.expressions.netlist.node(value) else {
            return self.plain(name, value);
        };
        let (then, otherwise) = (vec![self.assignment(name, then)], vec![self.branches(name, otherwise)]);
        Statement::If { condition: self.expressions.text(condition), then, otherwise }
    }

    fn plain(&self, name: &str, value: Sig) -> Statement {
        Statement::Assign(format!("{name} {} {};", self.operator, self.expressions.text(value)))
    }

    fn comparison(&self, condition: Sig) -> Option<Comparison<'_>> {
        let netlist = self.expressions.netlist;
        let (first, rest) = match netlist.node(condition) {
            Node::Bitwise("&", terms) => (terms[0], &terms[1..]),
            _ => (condition, &[][..]),
        };
        let Node::Binary("==", selector, label) = *netlist.node(first) else { return None };
        let is_constant = matches!(netlist.node(label), Node::Constant(_));
        is_constant.then(|| Comparison { selector: self.expressions.text(selector), label, rest })
    }

    /// The target as a `case`, if its first conditions compare one selector with several constants.
    fn case(&self, target: Target) -> Option<Vec<Statement>> {
        let (netlist, selector) = (self.expressions.netlist, self.comparison(target.arms[0].0)?.selector);
        let run: Vec<_> =
            target.arms.iter().map_while(|arm| self.comparison(arm.0).filter(|it| it.selector == selector)).collect();
        let mut labels = Vec::<(Sig, Vec<(&[Sig], Sig)>)>::new();
        for (comparison, (_, value)) in run.iter().zip(target.arms) {
            match labels.iter_mut().find(|known| netlist.node(known.0) == netlist.node(comparison.label)) {
                Some(known) => known.1.push((comparison.rest, *value)),
                None => labels.push((comparison.label, vec![(comparison.rest, *value)])),
            }
        }
        if labels.len() < 2 {
            return None;
        }
        let is_complete = labels.iter().all(|(_, choices)| choices.iter().any(|choice| choice.0.is_empty()));
        let arm = |(label, choices): &(Sig, Vec<(&[Sig], Sig)>)| {
            let body = choices.iter().rfold(Vec::new(), |otherwise, (terms, value)| {
                let then = vec![self.assignment(target.name, *value)];
                let condition = self.expressions.conjunction(terms);
                if terms.is_empty() { then } else { vec![Statement::If { condition, then, otherwise }] }
            });
            (self.expressions.text(*label), body)
        };
        // Where an arm may assign nothing, what follows the run goes first, and the `case` overrides it.
        let later = self.of(&[Target { arms: &target.arms[run.len()..], ..target }]);
        let (mut statements, default) = if is_complete { (Vec::new(), later) } else { (later, Vec::new()) };
        let arms = labels.iter().map(arm).chain([("default".to_owned(), default)]).collect();
        statements.push(Statement::Case { selector, arms });
        Some(statements)
    }
}

/// Prints `statements` as the body of `head`.
pub(super) fn print_block(out: &mut Text, depth: usize, head: &str, statements: &[Statement]) {
    out.line(depth, &format!("{head} begin"));
    print_all(out, depth + 1, statements);
    out.line(depth, "end");
}

fn print_all(out: &mut Text, depth: usize, statements: &[Statement]) {
    for (at, statement) in statements.iter().enumerate() {
        if at > 0 && !(is_one_line(statement) && is_one_line(&statements[at - 1])) {
            out.paragraph();
        }
        print(out, depth, "", statement);
    }
}

fn is_one_line(statement: &Statement) -> bool {
    match statement {
        Statement::Assign(_) => true,
        Statement::If { then, otherwise, .. } => otherwise.is_empty() && matches!(then[..], [Statement::Assign(_)]),
        Statement::Case { .. } => false,
    }
}

/// Prints `statement`, with `lead` before its first line.
fn print(out: &mut Text, depth: usize, lead: &str, statement: &Statement) {
    match statement {
        Statement::Assign(text) => out.headed(depth, lead, text),
        Statement::If { .. } => print_chain(out, depth, lead, statement),
        Statement::Case { selector, arms } => {
            out.line(depth, &format!("{lead}case ({selector})"));
            let width = arms.iter().map(|arm| arm.0.len() + 1).max().unwrap_or(0);
            for (label, body) in arms {
                let label = format!("{:width$}", format!("{label}:"));
                match &body[..] {
                    [] => out.line(depth + 1, &format!("{} ;", label.trim_end())),
                    [only] if is_one_line(only) => print(out, depth + 1, &format!("{label} "), only),
                    [only] => {
                        out.line(depth + 1, label.trim_end());
                        print(out, depth + 2, "", only);
                    }
                    _ => print_block(out, depth + 1, label.trim_end(), body),
                }
            }
            out.line(depth, "endcase");
        }
    }
}

/// Prints an `if` with each `else if` and `else` that follows it. They all have `begin` and `end`, or none has.
fn print_chain(out: &mut Text, depth: usize, lead: &str, first: &Statement) {
    let (mut branches, mut rest) = (Vec::new(), std::slice::from_ref(first));
    while let [Statement::If { condition, then, otherwise }] = rest {
        branches.push((format!("{}if ({condition})", if branches.is_empty() { lead } else { "else " }), &then[..]));
        rest = otherwise;
    }
    branches.extend((!rest.is_empty()).then(|| ("else".to_owned(), rest)));
    if branches.iter().all(|(_, body)| matches!(body, [Statement::Assign(_)])) {
        branches.iter().for_each(|(head, body)| print(out, depth, &format!("{head} "), &body[0]));
        return;
    }
    for (at, (head, body)) in branches.iter().enumerate() {
        out.line(depth, &format!("{}{head} begin", if at == 0 { "" } else { "end " }));
        print_all(out, depth + 1, body);
    }
    out.line(depth, "end");
}
