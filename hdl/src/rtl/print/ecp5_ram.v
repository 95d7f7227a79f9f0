// Block RAM with its own output register, which Yosys does not infer. A word comes out two cycles after its address,
// and is undefined if it was written in the first. Simulators get a plain description, and need no vendor library.
module NAME #(
  parameter WIDTH        = 1,
  parameter ADDRESS_BITS = 1,
  parameter RAM_WIDTH    = 36  // Of each DP16KD: 1, 2, 4, 9, 18 or 36
) (
  input  wire                    write_clk,
  input  wire                    write_enable,
  input  wire [ADDRESS_BITS-1:0] write_address,
  input  wire [WIDTH-1:0]        write_data,
  input  wire                    read_clk,
  input  wire                    read_enable,
  input  wire [ADDRESS_BITS-1:0] read_address,
  input  wire                    output_enable,
  output wire [WIDTH-1:0]        read_data
);
  localparam RAMS = (WIDTH + RAM_WIDTH - 1) / RAM_WIDTH;

  wire [RAMS*RAM_WIDTH-1:0] stored, loaded;
  assign stored[WIDTH-1:0] = write_data;
  assign read_data = loaded[WIDTH-1:0];

  genvar i;
  generate for (i = WIDTH; i < RAMS * RAM_WIDTH; i = i + 1) begin : spare
    assign stored[i] = 1'b0;
    wire unused = loaded[i];
  end endgenerate

`ifdef SYNTHESIS
  // An address stands above the bits that would select within a word. For a wide write, those enable its bytes.
  localparam SHIFT = $clog2(RAM_WIDTH + 1) - 1;
  localparam BYTES = RAM_WIDTH == 36 ? 4'b1111 : RAM_WIDTH == 18 ? 4'b0011 : 4'b0000;

  wire [13:0] wa = (write_address << SHIFT) | BYTES;
  wire [13:0] ra = read_address << SHIFT;

  generate for (i = 0; i < RAMS; i = i + 1) begin : column
    // Port A writes and port B reads. A word of 36 bits takes the data pins of both.
    wire [35:0] d = stored[i*RAM_WIDTH +: RAM_WIDTH];
    wire [17:0] qa, qb;
    assign loaded[i*RAM_WIDTH +: RAM_WIDTH] = RAM_WIDTH == 36 ? {qb, qa} : qb;

    DP16KD #(
      .DATA_WIDTH_A (RAM_WIDTH), .REGMODE_A ("OUTREG"),
      .DATA_WIDTH_B (RAM_WIDTH), .REGMODE_B ("OUTREG"),
      .GSR ("DISABLED")
    ) ram (
      .CLKA (write_clk), .CEA (write_enable), .WEA (1'b1), .OCEA (RAM_WIDTH == 36 && output_enable), .RSTA (1'b0),
      .CLKB (read_clk),  .CEB (read_enable),  .WEB (1'b0), .OCEB (output_enable), .RSTB (1'b0),
      .CSA0 (1'b0), .CSA1 (1'b0), .CSA2 (1'b0), .CSB0 (1'b0), .CSB1 (1'b0), .CSB2 (1'b0),
      .ADA0 (wa[0]), .ADA1 (wa[1]), .ADA2 (wa[2]), .ADA3 (wa[3]), .ADA4 (wa[4]), .ADA5 (wa[5]),
      .ADA6 (wa[6]), .ADA7 (wa[7]), .ADA8 (wa[8]), .ADA9 (wa[9]), .ADA10 (wa[10]), .ADA11 (wa[11]),
      .ADA12 (wa[12]), .ADA13 (wa[13]),
      .ADB0 (ra[0]), .ADB1 (ra[1]), .ADB2 (ra[2]), .ADB3 (ra[3]), .ADB4 (ra[4]), .ADB5 (ra[5]),
      .ADB6 (ra[6]), .ADB7 (ra[7]), .ADB8 (ra[8]), .ADB9 (ra[9]), .ADB10 (ra[10]), .ADB11 (ra[11]),
      .ADB12 (ra[12]), .ADB13 (ra[13]),
      .DIA0 (d[0]), .DIA1 (d[1]), .DIA2 (d[2]), .DIA3 (d[3]), .DIA4 (d[4]), .DIA5 (d[5]),
      .DIA6 (d[6]), .DIA7 (d[7]), .DIA8 (d[8]), .DIA9 (d[9]), .DIA10 (d[10]), .DIA11 (d[11]),
      .DIA12 (d[12]), .DIA13 (d[13]), .DIA14 (d[14]), .DIA15 (d[15]), .DIA16 (d[16]), .DIA17 (d[17]),
      .DIB0 (d[18]), .DIB1 (d[19]), .DIB2 (d[20]), .DIB3 (d[21]), .DIB4 (d[22]), .DIB5 (d[23]),
      .DIB6 (d[24]), .DIB7 (d[25]), .DIB8 (d[26]), .DIB9 (d[27]), .DIB10 (d[28]), .DIB11 (d[29]),
      .DIB12 (d[30]), .DIB13 (d[31]), .DIB14 (d[32]), .DIB15 (d[33]), .DIB16 (d[34]), .DIB17 (d[35]),
      .DOA0 (qa[0]), .DOA1 (qa[1]), .DOA2 (qa[2]), .DOA3 (qa[3]), .DOA4 (qa[4]), .DOA5 (qa[5]),
      .DOA6 (qa[6]), .DOA7 (qa[7]), .DOA8 (qa[8]), .DOA9 (qa[9]), .DOA10 (qa[10]), .DOA11 (qa[11]),
      .DOA12 (qa[12]), .DOA13 (qa[13]), .DOA14 (qa[14]), .DOA15 (qa[15]), .DOA16 (qa[16]), .DOA17 (qa[17]),
      .DOB0 (qb[0]), .DOB1 (qb[1]), .DOB2 (qb[2]), .DOB3 (qb[3]), .DOB4 (qb[4]), .DOB5 (qb[5]),
      .DOB6 (qb[6]), .DOB7 (qb[7]), .DOB8 (qb[8]), .DOB9 (qb[9]), .DOB10 (qb[10]), .DOB11 (qb[11]),
      .DOB12 (qb[12]), .DOB13 (qb[13]), .DOB14 (qb[14]), .DOB15 (qb[15]), .DOB16 (qb[16]), .DOB17 (qb[17])
    );
  end endgenerate
`else
  reg [RAMS*RAM_WIDTH-1:0] words [0:(1<<ADDRESS_BITS)-1];
  reg [RAMS*RAM_WIDTH-1:0] latched, registered;
  assign loaded = registered;

  always @(posedge write_clk) if (write_enable) words[write_address] <= stored;

  always @(posedge read_clk) begin
    if (read_enable) latched <= words[read_address];
    if (output_enable) registered <= latched;
  end
`endif
endmodule
