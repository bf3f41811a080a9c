//! Names for segue's own behaviours, where the function that makes one is not the name to show.

use std::any::type_name;
use std::marker::PhantomData;
use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use crate::behaviour::Ctx;
use crate::raw::Name;
use crate::scheduler::{Named, Object};

/// Chooses the name of a `Titled`, given that of the behaviour in it.
pub(crate) trait Title {
    fn title(inner: Name) -> Name;
}

/// A coroutine that is started with this behaviour is called after the function that wrote its closure `F`.
pub(crate) struct MakerOf<F>(PhantomData<F>);

impl<F> Title for MakerOf<F> {
    fn title(inner: Name) -> Name {
        Name { maker: type_name::<F>(), ..inner }
    }
}

pin_project_lite::pin_project! {
    /// A behaviour under another name.
    pub(crate) struct Titled<B, N: Title> {
        #[pin]
        behaviour: B,
        title: PhantomData<fn() -> N>,
    }
}

impl<B, N: Title> Titled<B, N> {
    #[inline]
    pub fn new(behaviour: B) -> Self {
        Self { behaviour, title: PhantomData }
    }
}

impl<B: Coroutine<Ctx>, N: Title> Coroutine<Ctx> for Titled<B, N> {
    type Yield = B::Yield;
    type Return = B::Return;

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, cx: Ctx) -> CoroutineState<B::Yield, B::Return> {
        self.project().behaviour.resume(cx)
    }
}

impl<B, N: Title> Named for Titled<B, N> {
    fn name() -> Name {
        N::title(B::name())
    }

    fn object(self: Pin<&mut Self>) -> Option<Object> {
        self.project().behaviour.object()
    }
}

/// Gives the title for behaviours that call this closure.
#[inline]
pub(crate) fn after_maker_of<B, F>(_: &F) -> impl FnOnce(B) -> Titled<B, MakerOf<F>> + use<B, F> {
    Titled::new
}
