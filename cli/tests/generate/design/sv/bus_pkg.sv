package bus_pkg;
  typedef enum logic [1:0] {IDLE, BUSY, DONE = 2'd3} state_e;
  typedef enum logic {READ, WRITE} kind_e;
  typedef struct packed {
    kind_e kind;
    logic [11:0] addr;
    logic signed [7:0] delta;
  } request_t;
endpackage
