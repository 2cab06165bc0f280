# II is 0, a store has no address, and a word leaves the array.
array_config:
  columns: 1
  rows: 1
  compiled_ii: 0
  cores:
    - {column: 0, row: 0, core_id: "0", entries: [{instructions: [{index_per_ii: 0, operations: [
        {opcode: "STORE", id: 1, time_step: 0, invalid_iterations: 0, src_operands: [{operand: "WEST", color: "RED"}]},
        {opcode: "DATA_MOV", id: 1, time_step: 0, invalid_iterations: 0, dst_operands: [{operand: "SOUTH", color: "RED"}]}]}]}]}
