//! What a function or an `impl` must be for the attribute to work on it. The checks report, and
//! change nothing.

use proc_macro2::Span;
use quote::ToTokens;
use syn::{FnArg, ImplItem, ItemImpl, PatType, ReturnType, Type};

use super::{
    args::Args,
    ast::{self, Borrowed, Function, Recorder},
    extension::{Target, forwarded_self},
    helper::sources_of_result,
    returns::Returns,
};
use crate::{errors::Errors, tokens::contains, types};

const UNSUPPORTED_RESULT: &str = "`#[deferred]` can return a handle by itself, but not inside \
     another type: return the `Entity` there, and call `commands.entity(..)` on it";

/// What a function is expanded as. A system takes its commands by value, and a helper by `&mut`.
pub(super) enum Role {
    System,
    Helper,
}

/// Reports each problem, and returns what to expand the function as, if it can be.
pub(super) fn check(function: &Function, args: &Args, errors: &mut Errors) -> Option<Role> {
    let before = errors.len();
    let has = |test: fn(&Type) -> bool| parameters(function).any(|it| test(&it.ty));
    let role = if !has(ast::holds_recorder) && has(|ty| Borrowed::behind_reference(ty).is_some()) {
        check_helper(function, args, errors);
        Role::Helper
    } else {
        check_system(function, errors);
        if !has(ast::holds_recorder) && errors.len() == before {
            report_no_recorder(function, errors);
        }
        Role::System
    };
    (errors.len() == before).then_some(role)
}

/// Reports each problem with the `impl` of an extension trait, and returns what it is for, if it
/// can be expanded.
pub(super) fn check_extension(item: &ItemImpl, args: &Args, errors: &mut Errors) -> Option<Target> {
    check_no_arguments(args, errors);
    let Some(target) = Target::of(item) else {
        errors.at(
            &item.self_ty,
            "on an `impl`, `#[deferred]` needs a trait for `Commands` or `EntityCommands`: for any \
             other, put it on each method that takes those",
        );
        return None;
    };
    for member in &item.items {
        if let ImplItem::Fn(method) = member
            && let ReturnType::Type(_, ty) = &method.sig.output
            && Returns::of(&method.sig.output, Some(target.kind)) == Returns::Unsupported
            && forwarded_self(&method.sig, Returns::Unsupported).is_some()
        {
            errors.at(ty, UNSUPPORTED_RESULT);
        }
    }
    Some(target)
}

fn parameters(function: &Function) -> impl Iterator<Item = &PatType> {
    function.sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(param) => Some(param),
        FnArg::Receiver(_) => None,
    })
}

/// The arguments that only a system can have.
fn check_no_arguments(args: &Args, errors: &mut Errors) {
    if args.queue.is_some() || args.relaxed {
        errors.push(syn::Error::new(
            Span::call_site(),
            "a helper's changes go wherever its caller's do: put `staged`, `queue` or `relaxed` on \
             the system",
        ));
    }
}

fn check_helper(helper: &Function, args: &Args, errors: &mut Errors) {
    check_no_arguments(args, errors);
    if let ReturnType::Type(_, ty) = &helper.sig.output {
        let is_given =
            |kind| parameters(helper).any(|it| Borrowed::behind_reference(&it.ty) == Some(kind));
        let returns = Returns::of(&helper.sig.output, None);
        match returns {
            Returns::Unsupported => errors.at(ty, UNSUPPORTED_RESULT),
            Returns::Same(kind) if !is_given(kind) => errors.at(
                ty,
                "a `#[deferred]` helper can return only the reference that it is given: return a \
                 handle by value",
            ),
            _ if sources_of_result(helper, &returns).len() > 1 => errors.at(
                ty,
                "`#[deferred]` cannot tell which parameter this borrows from: give its lifetime to \
                 one of them only, or return the `Entity`",
            ),
            Returns::Plain | Returns::Handle | Returns::Same(_) => {}
        }
    }
}

fn check_system(system: &Function, errors: &mut Errors) {
    if let Some(keyword) = &system.sig.asyncness {
        errors.at(
            keyword,
            "a system cannot be `async`: to make changes from a task, give it a `QueueHandle`",
        );
    }
    let is_system = parameters(system).any(|it| ast::holds_recorder(&it.ty));
    if let Some(receiver) = system.sig.receiver() {
        let message = if is_system {
            "a system cannot take `self`: remove it, or for a helper method take `&mut Commands`"
        } else {
            "this method has no `&mut Commands` or `&mut EntityCommands`: for an extension trait, \
             put `#[deferred]` on the whole `impl`"
        };
        errors.at(receiver, message);
    }
    for param in parameters(system) {
        check_reference(&param.ty, errors);
    }
}

fn check_reference(ty: &Type, errors: &mut Errors) {
    let Type::Reference(reference) = types::bare(ty) else {
        return;
    };
    let is_world = types::last_segment(&reference.elem).is_some_and(|it| it.ident == "World");
    let message = match Recorder::of(&reference.elem) {
        Some(Recorder::Commands) => {
            "a system takes `Commands` by value, and a helper takes `&mut Commands`: use one of \
             the two"
        }
        Some(Recorder::Parallel) => {
            "a system takes `ParallelCommands` by value: for a helper, remove `#[deferred]` and \
             take `&DeferredParallelCommands`, which stays on the fast path"
        }
        None if is_world && reference.mutability.is_some() => {
            "a system with `&mut World` changes the world at once, so there is nothing to \
             defer: take `Commands` instead, or remove `#[deferred]`"
        }
        None => return,
    };
    errors.at(ty, message);
}

fn report_no_recorder(function: &Function, errors: &mut Errors) {
    let naming = |names: &'static [&str]| {
        parameters(function).find(|it| {
            contains(it.ty.to_token_stream(), &|word| {
                names.iter().any(|it| word == it)
            })
        })
    };
    if let Some(param) = naming(&["ChildSpawnerCommands", "RelatedSpawnerCommands"]) {
        errors.at(
            &param.ty,
            "this type always uses Bevy's own `Commands`: take `&mut Commands` and the parent's \
             `Entity`, and spawn with `ChildOf`, or remove `#[deferred]`",
        );
    } else if let Some(param) = naming(&["EntityCommands"]) {
        errors.at(
            &param.ty,
            "a `#[deferred]` helper borrows its handle: take `&mut EntityCommands`",
        );
    } else {
        errors.at(
            &function.sig.ident,
            "`#[deferred]` needs a `Commands` or `ParallelCommands` parameter, under that name: \
             add one, or remove the attribute. If the commands are in a `SystemParam` of your own, \
             name `DeferredCommands` in that struct instead",
        );
    }
}
