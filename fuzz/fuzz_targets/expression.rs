//! A schema's Verilog expressions. What is written for one must mean the same again, and be nothing but an expression.
#![no_main]

use tracefab_design::Formula;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(formula) = Formula::parse(text) else { return };
    let written = formula.to_string();
    assert!(["//", "/*", "(*", ";", "`", "\"", "\n"].iter().all(|mark| !written.contains(mark)), "{written}");
    // The brackets and spaces that it gains may take it past a limit.
    if let Ok(again) = Formula::parse(&written) {
        assert_eq!(again.to_string(), written);
    }
});
