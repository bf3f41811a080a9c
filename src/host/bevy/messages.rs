//! Lets behaviours wait for Bevy's messages.
//!
//! Bevy drops a message after two frames, and a paused waiter would miss it. So each type that has been waited for is passed on to
//! a `Signal` before each pass.

use std::any::type_name;
use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::pin;

use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;

use crate::behaviour::{Behaviour, Ctx};
use crate::message::{Signal, Subscription};
use crate::scheduler::{or_refuse, refuse_at};

/// A `forward` for each type of message that has a `Forwarded`.
#[derive(Resource, Default)]
struct Forwarders(Vec<fn(&mut World)>);

#[derive(Resource)]
struct Forwarded<M: Message> {
    cursor: MessageCursor<M>,
    signal: Signal<M>,
}

pub(super) fn forward_messages(world: &mut World) {
    let mut position = 0;
    while let Some(&forward) =
        world.get_resource::<Forwarders>().and_then(|all| all.0.get(position))
    {
        forward(world);
        position += 1;
    }
}

fn forward<M: Message + Clone>(world: &mut World) {
    let (Some(messages), Some(Forwarded { cursor, signal })) =
        (world.get_resource(), world.get_resource::<Forwarded<M>>())
    else {
        return;
    };
    if !cursor.is_empty(messages) {
        let mut cursor = cursor.clone();
        cursor.read(messages).for_each(|message| signal.emit(message.clone()));
        world.resource_mut::<Forwarded<M>>().cursor = cursor;
    }
}

/// Messages.
impl Ctx {
    /// Collects each message of this type that is written from now on. Use it in a loop that must not miss any.
    ///
    /// # Panics
    ///
    /// If the app has not called `add_message` for that type, or as for [`world`](Self::world).
    #[track_caller]
    pub fn subscribe<M: Message + Clone>(self) -> Subscription<M> {
        or_refuse(self.signal_of()).subscribe()
    }

    /// The signal for the messages that are written from now on.
    #[track_caller]
    fn signal_of<M: Message + Clone>(self) -> Result<Signal<M>, String> {
        let signal = self.world(|world| {
            let cursor = world.get_resource::<Messages<M>>()?.get_cursor_current();
            if !world.contains_resource::<Forwarded<M>>() {
                world.insert_resource(Forwarded { cursor, signal: Signal::new() });
                world.get_resource_or_init::<Forwarders>().0.push(forward::<M>);
            }
            forward::<M>(world);
            Some(world.resource::<Forwarded<M>>().signal.clone())
        });
        let name = type_name::<M>();
        signal.ok_or_else(|| {
            format!("the app has no messages of the type `{name}`; add them with `app.add_message`")
        })
    }
}

/// Waits for the first message of this type that is written from now on. A waiter that is paused gets it when it goes on.
///
/// It misses any others, even in the same frame. To filter messages or to get each, use [`Ctx::subscribe`]. This fails as that does.
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[track_caller]
pub fn next_message<M: Message + Clone>() -> impl Behaviour<M> {
    let call = Location::caller();
    #[coroutine]
    static move |cx: Ctx| {
        let signal = cx.signal_of::<M>().unwrap_or_else(|error| refuse_at(call, error));
        // As a child, the wait would be listed with this file's lines.
        let mut next = pin!(signal.next());
        loop {
            match next.as_mut().resume(cx) {
                CoroutineState::Yielded(wait) => _ = yield wait,
                CoroutineState::Complete(message) => return message,
            }
        }
    }
}
