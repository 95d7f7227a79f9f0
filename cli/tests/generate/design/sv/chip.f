// The package comes first.
+incdir+include
+define+DATA_BITS=16
bus_pkg.sv  /* and then */ chip.sv
