//! For each source of a program, the write that supplies it.

use smallvec::SmallVec;

use super::reaching_defs::{ReachingDefs, Write};
use crate::base::grid::Cycle;
use crate::model::program::{Operand, Program};

/// One destination of one instruction, both by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Outlet {
    pub writer: usize,
    pub destination: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Supply {
    pub outlet: Outlet,
    /// The reader's k-th firing takes the writer's (k − `distance`)-th: 1 on a back edge.
    pub distance: i64,
}

/// By instruction, then by source. A literal has no supply, and nor has a place that is not written.
#[derive(Clone, Default)]
pub struct Flow(pub Vec<SmallVec<[Option<Supply>; 3]>>);

impl Flow {
    /// What the program does, once every instruction is firing.
    pub fn of(program: &Program) -> Self {
        let reaching_defs = ReachingDefs::of(program);
        let supplies = program.instructions.iter().enumerate().map(|(index, reader)| {
            let supply = |(group, age): (&[Write], Cycle)| {
                let (writer, write) = (group[0].instruction, group[0]);
                let mut destinations = program.instructions[writer].destinations.iter();
                let destination = destinations.position(|to| to.place() == Some(write.place))?;
                let distance = (write.time + age - reader.time) / program.ii;
                Some(Supply { outlet: Outlet { writer, destination }, distance })
            };
            reaching_defs.supplies(index).map(|latest| latest.and_then(supply)).collect()
        });
        Self(supplies.collect())
    }

    /// Each supplied source, as its instruction's index, its position and its supply.
    pub fn reads(&self) -> impl Iterator<Item = (usize, usize, Supply)> {
        self.0.iter().enumerate().flat_map(|(reader, supplies)| {
            let supplies = supplies.iter().enumerate();
            supplies.filter_map(move |(position, supply)| Some((reader, position, (*supply)?)))
        })
    }
}

impl Outlet {
    pub fn operand(self, program: &Program) -> &Operand {
        &program.instructions[self.writer].destinations[self.destination]
    }
}

impl Supply {
    /// The cycles from the write until `reader` takes the value.
    pub fn wait(self, program: &Program, reader: usize) -> Cycle {
        let writer = &program.instructions[self.outlet.writer];
        let read = program.instructions[reader].time + self.distance * program.ii;
        read - (writer.time + writer.latency - 1)
    }
}
