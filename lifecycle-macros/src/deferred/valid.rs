//! What a function must be for the attribute to work on it.

use syn::{FnArg, Type};

use super::ast::{self, Recorder, System};
use crate::{errors::Errors, types};

/// Reports each problem, and returns whether the function can be expanded.
pub(super) fn check(system: &mut System, errors: &mut Errors) -> bool {
    system.attrs.retain(|attr| {
        let repeated = attr
            .path()
            .segments
            .last()
            .is_some_and(|it| it.ident == "deferred");
        if repeated {
            errors.at(
                attr,
                "`#[deferred]` is given twice: put all its arguments in one",
            );
        }
        !repeated
    });

    let before = errors.len();
    if let Some(keyword) = &system.sig.asyncness {
        errors.at(
            keyword,
            "a system cannot be `async`: to make changes from a task, give it a `QueueHandle`",
        );
    }
    let mut has_recorder = false;
    for input in &system.sig.inputs {
        match input {
            FnArg::Receiver(receiver) => errors.at(
                receiver,
                "a system cannot take `self`: remove it, or for a helper method remove \
                 `#[deferred]` and take `&mut DeferredCommands`",
            ),
            FnArg::Typed(param) => {
                has_recorder |= ast::holds_recorder(&param.ty);
                check_reference(&param.ty, errors);
            }
        }
    }
    if !has_recorder && errors.len() == before {
        errors.at(
            &system.sig.ident,
            "`#[deferred]` needs a `Commands` or `ParallelCommands` parameter, under that name: \
             add one, or remove the attribute",
        );
    }
    errors.len() == before
}

fn check_reference(ty: &Type, errors: &mut Errors) {
    let Type::Reference(reference) = types::bare(ty) else {
        return;
    };
    let is_world = types::last_segment(&reference.elem).is_some_and(|it| it.ident == "World");
    let helper = match Recorder::of(&reference.elem) {
        Some(Recorder::Commands) => "&mut DeferredCommands",
        Some(Recorder::Parallel) => "&DeferredParallelCommands",
        None if is_world && reference.mutability.is_some() => {
            return errors.at(
                ty,
                "a system with `&mut World` changes the world at once, so there is nothing to \
                 defer: take `Commands` instead, or remove `#[deferred]`",
            );
        }
        None => return,
    };
    errors.at(
        ty,
        format!(
            "a system takes its commands by value: for a helper, remove `#[deferred]` and take \
             `{helper}`, which stays on the fast path"
        ),
    );
}
