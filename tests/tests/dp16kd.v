// The ECP5's block RAM as a pseudo dual-port memory: port A writes and port B reads. Yosys has no model of it, so this
// one follows Lattice's description of the primitive. Any use that it does not cover gives X.
module DP16KD #(
  parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, REGMODE_A = "NOREG", REGMODE_B = "NOREG", GSR = "ENABLED"
) (
  input CLKA, CEA, WEA, OCEA, RSTA, CSA0, CSA1, CSA2,
  input CLKB, CEB, WEB, OCEB, RSTB, CSB0, CSB1, CSB2,
  input ADA0, ADA1, ADA2, ADA3, ADA4, ADA5, ADA6, ADA7, ADA8, ADA9, ADA10, ADA11, ADA12, ADA13,
  input ADB0, ADB1, ADB2, ADB3, ADB4, ADB5, ADB6, ADB7, ADB8, ADB9, ADB10, ADB11, ADB12, ADB13,
  input DIA0, DIA1, DIA2, DIA3, DIA4, DIA5, DIA6, DIA7, DIA8, DIA9, DIA10, DIA11, DIA12, DIA13, DIA14, DIA15, DIA16,
    DIA17,
  input DIB0, DIB1, DIB2, DIB3, DIB4, DIB5, DIB6, DIB7, DIB8, DIB9, DIB10, DIB11, DIB12, DIB13, DIB14, DIB15, DIB16,
    DIB17,
  output DOA0, DOA1, DOA2, DOA3, DOA4, DOA5, DOA6, DOA7, DOA8, DOA9, DOA10, DOA11, DOA12, DOA13, DOA14, DOA15, DOA16,
    DOA17,
  output DOB0, DOB1, DOB2, DOB3, DOB4, DOB5, DOB6, DOB7, DOB8, DOB9, DOB10, DOB11, DOB12, DOB13, DOB14, DOB15, DOB16,
    DOB17
);
  localparam WIDTH = DATA_WIDTH_A;
  // The lowest address pins select within 16 bits, or 32; the ninth bit of each byte has no address.
  localparam SKIPPED = WIDTH == 36 ? 5 : WIDTH == 18 ? 4 : WIDTH == 9 ? 3 : WIDTH == 4 ? 2 : WIDTH == 2 ? 1 : 0;

  wire [13:0] ada = {ADA13, ADA12, ADA11, ADA10, ADA9, ADA8, ADA7, ADA6, ADA5, ADA4, ADA3, ADA2, ADA1, ADA0};
  wire [13:0] adb = {ADB13, ADB12, ADB11, ADB10, ADB9, ADB8, ADB7, ADB6, ADB5, ADB4, ADB3, ADB2, ADB1, ADB0};
  wire [35:0] di = {DIB17, DIB16, DIB15, DIB14, DIB13, DIB12, DIB11, DIB10, DIB9, DIB8, DIB7, DIB6, DIB5, DIB4, DIB3,
    DIB2, DIB1, DIB0, DIA17, DIA16, DIA15, DIA14, DIA13, DIA12, DIA11, DIA10, DIA9, DIA8, DIA7, DIA6, DIA5, DIA4,
    DIA3, DIA2, DIA1, DIA0};
  wire [35:0] q;
  assign {DOB17, DOB16, DOB15, DOB14, DOB13, DOB12, DOB11, DOB10, DOB9, DOB8, DOB7, DOB6, DOB5, DOB4, DOB3, DOB2,
    DOB1, DOB0, DOA17, DOA16, DOA15, DOA14, DOA13, DOA12, DOA11, DOA10, DOA9, DOA8, DOA7, DOA6, DOA5, DOA4, DOA3,
    DOA2, DOA1, DOA0} = q;

  reg [WIDTH-1:0] words [0:(16384 >> SKIPPED) - 1];
  reg [35:0] latched, registered;
  integer i;

  // In words of 18 and 36 bits, the lowest address pins enable the bytes.
  always @(posedge CLKA)
    if (CEA && WEA && !{CSA2, CSA1, CSA0})
      for (i = 0; i < WIDTH; i = i + 1)
        if (WIDTH < 18 || ada[i / 9]) words[ada >> SKIPPED][i] <= di[i];

  always @(posedge CLKB) begin
    if (CEB && !{CSB2, CSB1, CSB0}) latched <= {{36{1'bx}}, words[adb >> SKIPPED]};
    if (OCEB) registered <= latched;
  end

  wire is_covered = DATA_WIDTH_B == WIDTH && !WEB && !RSTA && !RSTB && (WIDTH < 36 || (REGMODE_A == REGMODE_B && OCEA == OCEB));
  wire [35:0] word = !is_covered ? 36'bx : REGMODE_B == "OUTREG" ? registered : latched;
  assign q = WIDTH == 36 ? word : {word[17:0], 18'bx};
endmodule
