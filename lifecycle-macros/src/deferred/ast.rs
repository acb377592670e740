//! A system, parsed no further than it has to be.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, TokenStreamExt};
use syn::{
    AttrStyle, Attribute, Block, FnArg, Signature, Stmt, Type, Visibility, braced,
    parse::{ParseStream, Parser},
    token::Brace,
    visit_mut::VisitMut,
};

use crate::{
    precedence::KeepPrecedence,
    types::{bare, last_segment},
};

pub(super) struct System {
    /// Outer and inner.
    pub(super) attrs: Vec<Attribute>,
    vis: Visibility,
    pub(super) sig: Signature,
    brace: Brace,
    pub(super) body: Vec<Stmt>,
    /// A body that does not parse, left for rustc to report and for an editor to complete.
    unparsed: TokenStream,
}

impl System {
    pub(super) fn parse(item: TokenStream) -> syn::Result<Self> {
        let parser = |input: ParseStream| {
            let mut attrs = input.call(Attribute::parse_outer)?;
            let (vis, mut sig) = (input.parse()?, input.parse()?);
            let content;
            let brace = braced!(content in input);
            attrs.extend(content.call(Attribute::parse_inner)?);
            let tokens: TokenStream = content.parse()?;
            let (mut body, unparsed) = match Block::parse_within.parse2(tokens.clone()) {
                Ok(body) => (body, TokenStream::new()),
                Err(_) => (Vec::new(), tokens),
            };
            KeepPrecedence.visit_signature_mut(&mut sig);
            body.iter_mut()
                .for_each(|stmt| KeepPrecedence.visit_stmt_mut(stmt));
            Ok(Self {
                attrs,
                vis,
                sig,
                brace,
                body,
                unparsed,
            })
        };
        parser.parse2(item).map_err(|_| {
            syn::Error::new(
                Span::call_site(),
                "`#[deferred]` goes on a system: a function with a body and a `Commands` parameter",
            )
        })
    }

    /// A guess from the first parameter, on which only speed depends.
    pub(super) fn is_observer(&self) -> bool {
        matches!(self.sig.inputs.first(), Some(FnArg::Typed(first))
            if last_segment(&first.ty).is_some_and(|it| it.ident == "On"))
    }
}

impl ToTokens for System {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let is_outer = |attr: &&Attribute| matches!(attr.style, AttrStyle::Outer);
        tokens.append_all(self.attrs.iter().filter(is_outer));
        self.vis.to_tokens(tokens);
        self.sig.to_tokens(tokens);
        self.brace.surround(tokens, |tokens| {
            tokens.append_all(self.attrs.iter().filter(|attr| !is_outer(attr)));
            tokens.append_all(&self.body);
            self.unparsed.to_tokens(tokens);
        });
    }
}

/// The parameter types that the attribute replaces.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Recorder {
    Commands,
    Parallel,
}

impl Recorder {
    pub(super) fn of(ty: &Type) -> Option<Self> {
        match last_segment(ty)?.ident.to_string().as_str() {
            "Commands" | "DeferredCommands" => Some(Self::Commands),
            "ParallelCommands" | "DeferredParallelCommands" => Some(Self::Parallel),
            _ => None,
        }
    }
}

/// Whether a parameter of this type, which may be a tuple of parameters, has a recorder.
pub(super) fn holds_recorder(ty: &Type) -> bool {
    match bare(ty) {
        Type::Tuple(tuple) => tuple.elems.iter().any(holds_recorder),
        ty => Recorder::of(ty).is_some(),
    }
}
