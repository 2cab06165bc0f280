//! What the analyses of ranges and of validity find, asked through their relations.

use pretty_assertions::assert_eq;

use crate::workspace::*;

/// A kernel from lines of `%name = operation(uses) {attributes} : type`. The operation on line n
/// has the id n. Its operations have a tile but no routes, which the analyses do not need.
fn kernel(lines: &str) -> Workspace {
    let line = |(line, id): (&str, usize)| {
        let (head, rest) = line.trim().split_once('(').unwrap();
        let (result, name) = head.split_at(head.rfind(' ').map_or(0, |at| at + 1));
        let (uses, rest) = rest.split_once(')').unwrap();
        let (attributes, scalar) = rest.rsplit_once(" : ").unwrap_or((rest, "()"));
        let tile =
            format!("mapping_locs = [{{resource = \"tile\", x = 0, y = 0, time_step = {id}}}]");
        let is_placed = !matches!(name, "reserve" | "ctrl_mov");
        let all = [
            &*format!("dfg_id = {id}"),
            if is_placed { tile.as_str() } else { "" },
            attributes.trim_matches([' ', '{', '}']),
        ];
        let all = Vec::from_iter(all.into_iter().filter(|part| !part.is_empty())).join(", ");
        format!("  {result}\"neura.{name}\"({uses}) {{{all}}} : () -> {scalar}\n")
    };
    let body: String = lines.trim().lines().zip(1..).map(line).collect();
    let header = "func.func @k(%arg0: !llvm.ptr) attributes {mapping_info = {compiled_ii = 99}}";
    Workspace::empty().with("k.mlir", format!("{header} {{\n{body}}}\n"))
}

/// `for (long i = 0; ; i++) { body; if (i + 1 == end) break; }`. The `body` starts on line 12, and
/// may use the `int` `%x` that is loaded, and `%go`.
fn counted(end: &str, body: &str) -> Workspace {
    kernel(&format!(
        "%zero = grant_once() {{constant_value = 0 : i64}} : i64
         %back = reserve() : i64
         %i = phi_start(%zero, %back) : i64
         %p = gep(%i) {{lhs_value = \"%arg0\"}} : !llvm.ptr
         %x = load(%p) : i32
         %end = {end} : i64
         %next = add(%i) {{rhs_value = 1 : i64}} : i64
         %stop = icmp(%next, %end) {{cmpType = \"eq\"}} : i1
         %go = not(%stop) : i1
         %kept = grant_predicate(%next, %go) : i64
         ctrl_mov(%kept, %back)
         {body}"
    ))
}

const SHORT: &str = "constant() {value = 100 : i64}";
const LONG: &str = "constant() {value = 50000000 : i64}";
const FROM_DATA: &str = "zext(%x)";

#[track_caller]
fn ask(workspace: &Workspace, query: &str) -> Vec<String> {
    let run = workspace.run(&format!("query k.mlir '{query}' --format tsv")).succeeds();
    run.stdout.lines().skip(1).map(|row| row.replace('\t', " ")).collect()
}

#[track_caller]
fn overflowing(end: &str, body: &str) -> Vec<String> {
    ask(&counted(end, body), "overflows_word(op, _, _, _, _)")
}

#[test]
fn counters_and_indices_made_from_them_fit_whatever_bounds_the_loop() {
    let body = "%twice = shl(%i) {rhs_value = 1 : i64} : i64
                %odd = or(%twice) {rhs_value = 1 : i64} : i64
                %third = div(%odd) {rhs_value = 3 : i64} : i64
                %wide = sext(%x) : i64
                %less = icmp(%third, %wide) {cmpType = \"slt\"} : i1";
    for end in [SHORT, LONG, FROM_DATA] {
        assert_eq!(overflowing(end, body), [""; 0], "{end}");
    }
}

#[test]
fn a_square_of_the_counter_fits_only_in_a_short_loop() {
    let body = "%square = mul(%i, %i) : i64
                %third = div(%square) {rhs_value = 3 : i64} : i64";
    assert_eq!(overflowing(SHORT, body), [""; 0]);
    assert_eq!(overflowing(LONG, body), ["13"]);
    assert_eq!(overflowing(FROM_DATA, body), ["13"]);
}

#[test]
fn a_counter_that_is_known_to_pass_a_word_does_not_fit() {
    assert_eq!(overflowing("constant() {value = 5000000000 : i64}", ""), ["8"]);
}

#[test]
fn a_sum_fits_if_its_terms_and_its_loop_are_small_enough() {
    let summing = |mask: i64| {
        format!(
            "%carried = reserve() : i64
             %sum = phi_start(%zero, %carried) : i64
             %wide = sext(%x) : i64
             %term = and(%wide) {{rhs_value = {mask} : i64}} : i64
             %more = add(%sum, %term) : i64
             %on = grant_predicate(%more, %go) : i64
             ctrl_mov(%on, %carried)
             %last = grant_predicate(%more, %stop) : i64
             return_value(%last)"
        )
    };
    assert_eq!(overflowing(SHORT, &summing(255)), [""; 0]);
    assert_eq!(overflowing(SHORT, &summing(-1)), ["20"]);
    assert_eq!(overflowing(LONG, &summing(255)), ["20"]);
    assert_eq!(overflowing(FROM_DATA, &summing(1)), [""; 0]);
}

#[test]
fn only_an_operation_that_reads_the_upper_bits_needs_its_source_to_fit() {
    let using = |user: &str| {
        overflowing(
            SHORT,
            &format!("%wide = sext(%x) : i64\n%product = mul(%wide, %wide) : i64\n{user}"),
        )
    };
    for user in [
        "%low = cast(%product) {cast_type = \"trunc\"} : i32",
        "%at = gep(%p, %product) : !llvm.ptr",
        "%sum = add(%product, %i) : i64",
    ] {
        assert_eq!(using(user), [""; 0], "{user}");
    }
    for user in [
        "%r = rem(%product, %end) : i64",
        "%c = icmp(%i, %product) {cmpType = \"eq\"} : i1",
        "%z = not(%product) : i1",
        "store(%product, %p)",
    ] {
        assert_eq!(using(user), ["14"], "{user}");
    }
}

#[test]
fn words_of_either_sign_compare_only_with_their_like() {
    let comparing = |other: &str, predicate: &str| {
        let body = format!(
            "%a = zext(%x) : i64\n%b = {other}(%x) : i64\n%c = icmp(%a, %b) {{cmpType = \"{predicate}\"}} : i1"
        );
        overflowing(SHORT, &body)
    };
    assert_eq!(comparing("zext", "ult"), [""; 0]);
    assert_eq!(comparing("zext", "slt"), ["14"]);
    assert_eq!(comparing("sext", "eq"), ["14"]);
}

/// Two arms under `%c` and under `other`, and the phi that joins them, on line 17.
fn joining(other: &str) -> Workspace {
    let body = format!(
        "%c = icmp(%x) {{cmpType = \"sgt\", rhs_value = 0 : i32}} : i1
         %other = {other} : i1
         %then = grant_predicate(%x, %c) : i32
         %else = grant_predicate(%x, %other) : i32
         %done = grant_predicate(%stop, %stop) : i1
         %joined = phi(%then, %else) : i32
         return_void(%done)"
    );
    counted(SHORT, &body)
}

#[test]
fn a_phi_is_safe_where_its_sources_are_under_opposite_conditions() {
    assert_eq!(ask(&joining("not(%c)"), "may_see_two_valid(op)"), [""; 0]);
    let unrelated = joining("icmp(%x) {cmpType = \"slt\", rhs_value = 9 : i32}");
    assert_eq!(ask(&unrelated, "miscompiled(op, sign)"), ["17 two valid sources"]);
}

#[test]
fn a_loop_whose_exit_may_not_return_is_miscompiled() {
    let returning = |condition: &str| {
        let body = format!(
            "%c = icmp(%x) {{cmpType = \"sgt\", rhs_value = 0 : i32}} : i1
             %done = grant_predicate(%stop, {condition}) : i1
             return_void(%done)"
        );
        ask(&counted(SHORT, &body), "miscompiled(op, sign)")
    };
    assert_eq!(returning("%stop"), [""; 0]);
    assert_eq!(returning("%c"), ["14 never returns"]);
}

#[test]
fn a_kernel_without_a_return_is_not_judged_but_its_phis_are() {
    let workspace = counted(SHORT, "%both = phi(%i, %next) : i64");
    assert_eq!(ask(&workspace, "miscompiled(op, sign)"), [""; 0]);
    assert_eq!(ask(&workspace, "may_see_two_valid(op)"), ["12"]);
}

#[test]
fn forty_branches_in_a_row_are_explored_without_visiting_each_path() {
    let branch = |n: usize| {
        format!(
            "%c{n} = icmp(%v{n}) {{cmpType = \"sgt\", rhs_value = {n} : i32}} : i1
             %n{n} = not(%c{n}) : i1
             %t{n} = grant_predicate(%v{n}, %c{n}) : i32
             %e{n} = grant_predicate(%v{n}, %n{n}) : i32
             %v{} = phi(%t{n}, %e{n}) : i32\n",
            n + 1
        )
    };
    let branches: String = (0..40).map(branch).collect();
    let body = format!(
        "%v0 = not(%x) : i32\n{branches}%last = grant_predicate(%v40, %stop) : i32\nreturn_value(%last)"
    );
    assert_eq!(ask(&counted(SHORT, &body), "may_see_two_valid(op)"), [""; 0]);
}
