//! The harness, on a module that is not a core.

use tracefab_sim::verilator::{BuildOptions, Error, Model};

const MODULE: &str = "
module adder(input wire clk, input wire [99:0] a__b, input wire [4:0] near, output reg [99:0] sum, output reg [63:0] kept);
  always @(posedge clk) begin
    sum <= a__b + {95'd0, near};
    kept <= kept;
  end
endmodule";

#[test]
fn ports_of_any_width_and_spelling_carry_values() -> Result<(), Error> {
    let mut adder = Model::build(MODULE, "adder", BuildOptions::default())?.instantiate(1, None)?;
    adder.write(adder.pin("a__b")?, &u128::from(u64::MAX).to_le_bytes());
    adder.set(adder.pin("near")?, 0xE2);
    for level in [false, true] {
        adder.drive(adder.pin("clk")?, level);
        adder.eval();
    }
    assert_eq!(adder.read(adder.pin("sum")?), [1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0]);
    assert!(matches!(adder.pin("other"), Err(Error::NoSuchPort(_))));
    Ok(())
}

#[test]
fn registers_start_from_values_that_only_the_seed_decides() -> Result<(), Error> {
    let model = Model::build(MODULE, "adder", BuildOptions::default())?;
    let kept = |seed| {
        let mut adder = model.instantiate(seed, None)?;
        adder.eval();
        Ok::<_, Error>(adder.get(adder.pin("kept")?))
    };
    assert_ne!(kept(0)?, kept(1)?);
    assert_eq!(kept(0)?, kept(0)?);
    Ok(())
}

#[test]
fn lint_fails_on_a_warning() {
    let unused = "module idle(input wire spare); endmodule";
    let error =
        Model::build(unused, "idle", BuildOptions { lint: true, ..BuildOptions::default() }).expect_err("a warning");
    assert!(error.to_string().contains("spare"), "{error}");
}
