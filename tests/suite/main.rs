//! Tests of the product as its users meet it. They are one binary, which links once.

#[path = "../support/corpus.rs"]
mod corpus;
#[allow(dead_code, reason = "the benchmarks use the rest")]
#[path = "../support/mapping/mod.rs"]
mod mapping;
#[path = "../support/sketch.rs"]
mod sketch;
#[path = "../support/stalls.rs"]
mod stalls;
mod workspace;

mod against;
mod analysis;
mod architecture_spellings;
mod architectures;
mod backend;
mod batch;
mod batch_figures;
mod cases;
mod check;
mod command_line;
mod coverage;
mod deny_warnings;
mod docs;
mod facts;
mod files;
mod fuzz;
mod hand_written;
mod kernel_analyses;
mod library;
mod limits;
mod machines;
mod mutation;
mod nested_arrays;
mod properties;
mod query;
mod rare_rules;
mod reading;
mod refusals;
mod relations;
mod routes;
mod rule_faults;
mod rule_tests;
mod run;
mod sketches;
mod spellings;
mod sweeps;
mod systolic;
mod targets;
mod unsupported;
mod user_rules;
mod view;
mod why;
