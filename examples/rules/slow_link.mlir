// A value spends two cycles on link 0, from tile (0,0) to tile (1,0).
func.func @slow_link() attributes {mapping_info = {compiled_ii = 4 : i32, x_tiles = 3 : i32, y_tiles = 1 : i32}} {
  %a = "neura.constant"() <{value = 7 : i32}> {dfg_id = 1 : i32, mapping_locs = [
      {resource = "tile", time_step = 0 : i32, x = 0 : i32, y = 0 : i32}]} : () -> !neura.data<i32, i1>
  %m = "neura.data_mov"(%a) {dfg_id = 2 : i32, mapping_locs = [
      {id = 0 : i32, resource = "link", time_step = 0 : i32},
      {id = 0 : i32, resource = "link", time_step = 1 : i32},
      {id = 2 : i32, resource = "link", time_step = 2 : i32}]} : (!neura.data<i32, i1>) -> !neura.data<i32, i1>
  %b = "neura.add"(%m) {dfg_id = 3 : i32, rhs_value = 1 : i32, mapping_locs = [
      {resource = "tile", time_step = 3 : i32, x = 2 : i32, y = 0 : i32}]} : (!neura.data<i32, i1>) -> !neura.data<i32, i1>
}
