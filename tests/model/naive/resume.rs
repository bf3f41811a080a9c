//! What each kind of behaviour does when it is resumed.

use super::task::{Guard, Life, Source, State};
use super::timer::{Tween, tolerance};
use super::{Caller, Effect, Model, Panicked};
use crate::program::*;
use crate::trace::{Event, Rounded, Task, Value};

pub enum Step<'a> {
    Wait(State<'a>),
    /// Its condition does not hold.
    AskAgain(State<'a>),
    /// It waits for its timer.
    Sleep,
    AwaitArms,
    Return(Value),
}

const NEXT_FRAME: Step<'_> = Step::Wait(State::Frames { left: 1 });

impl<'a> Model<'a> {
    pub(super) fn resume(&mut self, task: Task, was: State<'a>) -> Result<Step<'a>, Panicked> {
        let first = !std::mem::replace(&mut self.tasks[task].begun, true);
        if first {
            self.log(Event::Began(task));
            self.note(Effect::StartUnderHeldPause, self.is_alive(task) && self.is_paused(task));
        }
        self.tasks[task].has_answer = false;
        if let State::Predicate { frames_left, calls, callback } = was {
            self.ask_condition(task, callback)?;
            let holds = calls + 1 == callback.calls;
            if holds && let Plan::Changed(_) = self.tasks[task].plan {
                return Ok(Step::Return(Value::Number(1)));
            }
            if !holds || self.tasks[task].life != Life::Alive {
                return Ok(Step::AskAgain(State::Predicate {
                    frames_left,
                    calls: calls + 1,
                    callback,
                }));
            }
            if self.is_paused(task) {
                self.tasks[task].has_answer = true;
                return Ok(Step::Wait(self.woken(None)));
            }
        }
        if let Some(entity) = self.arrived_since(was) {
            return Ok(Step::Wait(self.await_despawn(entity)));
        }
        let message = |source| Step::Wait(State::Message(source));
        let number = |number| Step::Return(Value::Number(number));
        Ok(match self.tasks[task].plan {
            Plan::Script(script) => self.resume_script(task, script, first)?,
            Plan::Wait(wait) if first => self.begin_wait(task, wait)?,
            Plan::Wait(_) => Step::Return(Value::Nothing),
            Plan::Next(name) => {
                self.tasks[task].result.take().map_or(message(Source::Signal(*name)), Step::Return)
            }
            Plan::Latched(name) => {
                let value =
                    self.tasks[task].result.take().or(self.latches[*name].map(Value::Number));
                value.map_or(message(Source::Latch(*name)), Step::Return)
            }
            Plan::Recv(_) | Plan::Outcome(_) => {
                if !first {
                    self.log(Event::Resumed(task));
                }
                match self.received_from(task) {
                    Some(Source::Line(line)) => {
                        self.receive(task, line).map_or_else(Step::Wait, number)
                    }
                    Some(Source::Outcome(other)) => self.await_outcome(task, other)?,
                    _ => Step::Wait(State::Idle),
                }
            }
            Plan::Changed(callback) => {
                self.ask_condition(task, callback)?;
                Step::Wait(State::Predicate { frames_left: 1, calls: 0, callback })
            }
            Plan::After(delay, _) if first => self.wait_seconds(task, *delay, false),
            Plan::After(_, actions) => {
                self.log(Event::Called(task));
                self.act_all(Caller::Body(task), actions)?;
                Step::Return(Value::Nothing)
            }
            Plan::Every(period, callback) => {
                if first {
                    self.start_timer(task, *period, false);
                } else if self.call(task, callback)? {
                    return Ok(Step::Return(Value::Nothing));
                } else {
                    self.tasks[task].timer.extend(*period);
                }
                if *period > 0.0 { Step::Sleep } else { NEXT_FRAME }
            }
            Plan::EveryPass(phase, callback) => {
                if !first && self.call(task, callback)? {
                    return Ok(Step::Return(Value::Nothing));
                }
                Step::Wait(match was {
                    State::Listening { .. } => was,
                    _ => State::Listening { phase: *phase, since: first.then(|| self.now()) },
                })
            }
            Plan::Tween(length, actions) => self.resume_tween(task, *length, actions, first)?,
            Plan::TweenFrames(count, actions) => {
                let done = self.tasks[task].progress as u32;
                self.tasks[task].progress += 1;
                let t = if done == *count { 1.0 } else { f64::from(done) / f64::from(*count) };
                self.apply(task, t, actions)?;
                if done == *count { Step::Return(Value::Nothing) } else { NEXT_FRAME }
            }
            Plan::Compose(composer, _) => self.resume_composer(task, *composer, first),
        })
    }

    fn ask_condition(&mut self, task: Task, callback: &'a Callback) -> Result<(), Panicked> {
        self.log(Event::Called(task));
        self.tasks[task].is_in_condition = true;
        let result = self.act_all(Caller::Body(task), &callback.actions);
        self.tasks[task].is_in_condition = false;
        result
    }

    fn resume_tween(
        &mut self,
        task: Task,
        length: f64,
        actions: &'a [Action],
        first: bool,
    ) -> Result<Step<'a>, Panicked> {
        if first {
            self.start_timer(task, length, false);
        }
        if first && length > 0.0 {
            self.tasks[task].tween = Some(Tween::Plain { length });
            let timer = self.tasks[task].timer;
            let is_late = timer.is_due() || length - timer.left > 2.0 * tolerance(timer.length);
            self.note(Effect::TweenLate, is_late);
            self.apply(task, 0.0, actions)?;
            if !is_late {
                return Ok(NEXT_FRAME);
            }
        }
        let node = &mut self.tasks[task];
        node.tween.take_if(|_| node.timer.is_due());
        let t = node.tween.map(|tween| tween.progress(&node.timer));
        if t.is_none() {
            node.timer.expire();
        }
        self.apply(task, t.unwrap_or(1.0), actions)?;
        Ok(if t.is_none() { Step::Return(Value::Nothing) } else { NEXT_FRAME })
    }

    fn apply(&mut self, task: Task, t: f64, actions: &'a [Action]) -> Result<(), Panicked> {
        self.log(Event::Tweened(task, Rounded(t)));
        self.act_all(Caller::Body(task), actions)
    }

    /// Calls a repeating closure and says whether it is done.
    fn call(&mut self, task: Task, callback: &'a Callback) -> Result<bool, Panicked> {
        self.log(Event::Called(task));
        self.tasks[task].progress += 1;
        self.act_all(Caller::Body(task), &callback.actions)?;
        Ok(self.tasks[task].progress == callback.calls as usize)
    }

    fn resume_composer(&mut self, task: Task, composer: Composer, first: bool) -> Step<'a> {
        let arms = self.tasks[task].arms.clone();
        if first && matches!(composer, Composer::On(_)) && !self.admits(self.tasks[arms[0]].owner) {
            self.stop(arms[0]);
            self.drop_frame(arms[0]);
        } else if first && !arms.is_empty() {
            return Step::AwaitArms;
        }
        let mut results = arms
            .iter()
            .map(|&arm| &self.tasks[arm])
            .map(|arm| arm.result.clone().filter(|_| arm.life == Life::Returned));
        Step::Return(match composer {
            Composer::Race | Composer::Select => results
                .enumerate()
                .find_map(|(place, result)| Some(Value::Won(place, Box::new(result?))))
                .unwrap(),
            Composer::All => Value::All(results.flatten().collect()),
            Composer::During | Composer::RealTime | Composer::NoDrift => {
                results.next().flatten().unwrap()
            }
            Composer::Timeout | Composer::On(_) => {
                Value::Maybe(results.next().flatten().map(Box::new))
            }
        })
    }

    fn resume_script(
        &mut self,
        task: Task,
        script: &'a Script,
        first: bool,
    ) -> Result<Step<'a>, Panicked> {
        if let Some(child) = self.tasks[task].arms.pop() {
            self.log(Event::Received(task, self.tasks[child].result.clone().unwrap()));
        } else if !first {
            self.log(Event::Resumed(task));
        }
        while self.tasks[task].progress < script.rounds * script.ops.len() {
            let node = &mut self.tasks[task];
            let op = &script.ops[node.progress % script.ops.len()];
            node.progress += 1;
            match op {
                Op::Yield(wait) => {
                    self.tasks[task].subject = self.subject_of(wait);
                    return self.begin_wait(task, wait);
                }
                Op::Await(plan) => {
                    let (owner, home) = (node.owner, node.home);
                    self.tasks[task].arms = vec![self.build(plan, Some(task), owner, home)];
                    return Ok(Step::AwaitArms);
                }
                Op::Defer(actions) => node.guards.push(Guard::Defer(actions)),
                Op::Hold(hold) => {
                    let hold = self.hold(Caller::Body(task), *hold);
                    self.tasks[task].guards.push(Guard::Hold(hold));
                }
                Op::Act(action) => {
                    if let Err(panicked) = self.act(Caller::Body(task), action) {
                        return self
                            .drop_guards(task, Err(panicked))
                            .map(|()| Step::Wait(State::Idle));
                    }
                }
            }
        }
        self.drop_guards(task, Ok(()))?;
        Ok(Step::Return(Value::Number(task as u32)))
    }

    fn wait_seconds(&mut self, task: Task, length: f64, real: bool) -> Step<'a> {
        if self.is_time_limit(task) {
            self.start_timer(task, length.max(0.0), real);
            self.tasks[task].timer.cut = (length <= 0.0).then_some(1);
            return Step::Sleep;
        }
        if length == f64::INFINITY {
            return Step::Wait(State::Idle);
        }
        self.start_timer(task, length, real);
        if length > 0.0 { Step::Sleep } else { NEXT_FRAME }
    }

    fn begin_wait(&mut self, task: Task, wait: &'a Wait) -> Result<Step<'a>, Panicked> {
        Ok(Step::Wait(match *wait {
            Wait::Frames(count) => State::Frames { left: count.max(1) },
            Wait::Seconds(length) | Wait::RealSeconds(length) => {
                if length.is_nan() && self.tasks[task].life == Life::Alive {
                    return Err(Panicked);
                }
                return Ok(self.wait_seconds(task, length, matches!(wait, Wait::RealSeconds(_))));
            }
            Wait::AskedToStop if self.is_asked(task) => self.woken(None),
            Wait::AskedToStop => State::Message(Source::Asked),
            Wait::Phase(phase) => State::Phase(phase),
            Wait::Until(ref callback) | Wait::While(ref callback) => {
                State::Predicate { frames_left: 1, calls: 0, callback }
            }
            Wait::Ended(_) => match self.tasks[task].subject {
                Some(other) if self.tasks[other].life == Life::Gone => self.woken_in_cleanup(),
                Some(other) => {
                    self.tasks[other].is_watched = true;
                    State::Message(Source::End(other))
                }
                None => State::Idle,
            },
            Wait::Despawned(_) if self.tasks[task].life != Life::Alive => State::Idle,
            Wait::Despawned(_) => self.await_despawn(self.tasks[task].subject.unwrap()),
            Wait::Forever => State::Idle,
        }))
    }
}
