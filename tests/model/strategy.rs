//! The proptest strategy for programs. A failing one shrinks by losing one part at a time.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::strategy::{NewTree, ValueTree};
use proptest::test_runner::TestRunner;

use crate::generate;
use crate::program::*;

#[derive(Debug)]
pub struct Programs;

impl Strategy for Programs {
    type Tree = Shrinker;
    type Value = Program;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let seed = any::<u64>().new_tree(runner)?.current();
        Ok(Shrinker { failing: generate::program(seed), trial: None, next_cut: 0, shrank: false })
    }
}

pub struct Shrinker {
    failing: Program,
    trial: Option<Program>,
    next_cut: usize,
    /// Whether this sweep over the parts has removed any, so that another is worth making.
    shrank: bool,
}

impl Shrinker {
    fn try_next(&mut self) -> bool {
        let mut trial = self.failing.clone();
        self.trial = Cut(self.next_cut).program(&mut trial).then_some(trial);
        if self.trial.is_none() && std::mem::take(&mut self.shrank) {
            self.next_cut = 0;
            return self.try_next();
        }
        self.trial.is_some()
    }
}

impl ValueTree for Shrinker {
    type Value = Program;

    fn current(&self) -> Program {
        self.trial.as_ref().unwrap_or(&self.failing).clone()
    }

    fn simplify(&mut self) -> bool {
        if let Some(trial) = self.trial.take() {
            self.failing = trial;
            self.shrank = true;
        }
        self.try_next()
    }

    fn complicate(&mut self) -> bool {
        self.next_cut += 1;
        self.try_next()
    }
}

/// Skips this many possible cuts and makes the next. Each method says whether it has been made.
struct Cut(usize);

impl Cut {
    fn here(&mut self, cut: impl FnOnce()) -> bool {
        let reached = self.0 == 0;
        if reached {
            cut();
        } else {
            self.0 -= 1;
        }
        reached
    }

    fn list<T>(
        &mut self,
        items: &mut Vec<T>,
        mut within: impl FnMut(&mut Self, &mut T) -> bool,
    ) -> bool {
        (0..items.len()).any(|i| self.here(|| drop(items.remove(i))) || within(self, &mut items[i]))
    }

    fn program(&mut self, program: &mut Program) -> bool {
        self.list(&mut program.frames, |cut, frame| {
            cut.list(&mut frame.calls, |cut, call| cut.action(&mut call.1))
        }) || self.list(&mut program.setup, Self::action)
    }

    fn actions(&mut self, actions: &mut Actions) -> bool {
        self.list(Arc::make_mut(actions), Self::action)
    }

    fn action(&mut self, action: &mut Action) -> bool {
        match action {
            Action::Start(launch) => {
                let launch = Arc::make_mut(launch);
                self.option(&mut launch.tag)
                    || self.option(&mut launch.replacing)
                    || self.option(&mut launch.owner)
                    || self.plan(&mut launch.plan)
            }
            Action::Post(actions) => self.actions(actions),
            _ => false,
        }
    }

    fn option(&mut self, option: &mut Option<usize>) -> bool {
        option.is_some() && self.here(|| *option = None)
    }

    fn wait(&mut self, wait: &mut Wait) -> bool {
        match wait {
            Wait::Until(callback) | Wait::While(callback) => self.actions(&mut callback.actions),
            _ => false,
        }
    }

    fn plan(&mut self, plan: &mut Plan) -> bool {
        let inner = match plan {
            Plan::Compose(_, arms) => arms.clone(),
            _ => Vec::new(),
        };
        if inner.into_iter().any(|arm| self.here(|| *plan = arm)) {
            return true;
        }
        if !matches!(plan, Plan::Wait(Wait::Forever))
            && self.here(|| *plan = Plan::Wait(Wait::Forever))
        {
            return true;
        }
        match plan {
            Plan::Script(script) => self.script(Arc::make_mut(script)),
            Plan::Wait(wait) => self.wait(wait),
            Plan::Every(_, Callback { actions, .. })
            | Plan::EveryPass(_, Callback { actions, .. })
            | Plan::Tween(_, actions) => self.actions(actions),
            Plan::Compose(_, arms) => arms.iter_mut().any(|arm| self.plan(arm)),
            Plan::Next(_) | Plan::Latched(_) | Plan::Recv(_) => false,
        }
    }

    fn script(&mut self, script: &mut Script) -> bool {
        (script.rounds > 1 && self.here(|| script.rounds -= 1))
            || self.list(&mut script.ops, |cut, op| match op {
                Op::Yield(wait) => cut.wait(wait),
                Op::Await(plan) => cut.plan(plan),
                Op::Defer(actions) => cut.actions(actions),
                Op::Act(action) => cut.action(action),
            })
    }
}
