//! A system or a helper, parsed no further than it has to be.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, TokenStreamExt, quote};
use syn::{
    AttrStyle, Attribute, Block, Expr, Item, PatType, Signature, Stmt, Token, Type, Visibility,
    braced,
    parse::{ParseStream, Parser},
    token::Brace,
    visit_mut::VisitMut,
};

use crate::{
    errors::Errors,
    precedence::KeepPrecedence,
    types::{bare, last_segment},
};

/// The function that the attribute is on.
pub(super) struct Function {
    /// Outer and inner.
    pub(super) attrs: Vec<Attribute>,
    vis: Visibility,
    pub(super) sig: Signature,
    /// `None` for a method that a trait only declares.
    brace: Option<Brace>,
    pub(super) body: Vec<Stmt>,
    /// A body that does not parse, left for rustc to report and for an editor to complete.
    unparsed: TokenStream,
}

impl Function {
    pub(super) fn parse(item: TokenStream, errors: &mut Errors) -> syn::Result<Self> {
        let parser = |input: ParseStream| {
            let mut attrs = input.call(Attribute::parse_outer)?;
            let (vis, mut sig) = (input.parse()?, input.parse()?);
            let (mut brace, mut tokens) = (None, TokenStream::new());
            if input.parse::<Option<Token![;]>>()?.is_none() {
                let content;
                brace = Some(braced!(content in input));
                attrs.extend(content.call(Attribute::parse_inner)?);
                tokens = content.parse()?;
            }
            let is_repeat = |attr: &mut Attribute| {
                attr.path()
                    .segments
                    .last()
                    .is_some_and(|it| it.ident == "deferred")
            };
            for repeat in attrs.extract_if(.., is_repeat) {
                errors.at(
                    repeat,
                    "`#[deferred]` is given twice: put all its arguments in one",
                );
            }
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
                "`#[deferred]` goes on a function that takes `Commands`, or on an `impl` of a \
                 trait for `Commands`",
            )
        })
    }

    /// Puts statements after the leading items, except a `macro_rules!`, which sees only the names
    /// above it.
    pub(super) fn insert_prologue(&mut self, prologue: TokenStream) {
        let is_item =
            |stmt: &&Stmt| matches!(stmt, Stmt::Item(item) if !matches!(item, Item::Macro(_)));
        let items = self.body.iter().take_while(is_item).count();
        self.body
            .insert(items, Stmt::Expr(Expr::Verbatim(prologue), None));
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let is_outer = |attr: &&Attribute| matches!(attr.style, AttrStyle::Outer);
        tokens.append_all(self.attrs.iter().filter(is_outer));
        self.vis.to_tokens(tokens);
        self.sig.to_tokens(tokens);
        let Some(brace) = self.brace else {
            return <Token![;]>::default().to_tokens(tokens);
        };
        brace.surround(tokens, |tokens| {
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

/// The types that a helper borrows, and that an extension trait is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Borrowed {
    Commands,
    Entity,
}

impl Borrowed {
    pub(super) fn named(name: &Ident) -> Option<Self> {
        match name.to_string().as_str() {
            "Commands" | "DeferredCommands" => Some(Self::Commands),
            "EntityCommands" | "DeferredEntityCommands" => Some(Self::Entity),
            _ => None,
        }
    }

    pub(super) fn of(ty: &Type) -> Option<Self> {
        Self::named(&last_segment(ty)?.ident)
    }

    /// The `T` of a `&mut T`, if it is one of these types.
    pub(super) fn behind_reference(ty: &Type) -> Option<Self> {
        match bare(ty) {
            Type::Reference(reference) if reference.mutability.is_some() => {
                Self::of(&reference.elem)
            }
            _ => None,
        }
    }

    pub(super) fn our_name(self) -> TokenStream {
        match self {
            Self::Commands => quote!(DeferredCommands),
            Self::Entity => quote!(DeferredEntityCommands),
        }
    }

    /// The trait of Bevy's type and of ours.
    pub(super) fn bound(self, private: &TokenStream) -> TokenStream {
        match self {
            Self::Commands => quote!(#private::AnyCommands),
            Self::Entity => quote!(#private::AnyEntityCommands),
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

/// Returns a parameter's attributes, which follow its pattern. It keeps each `cfg`, since that must
/// hold for all that stands for it.
pub(super) fn take_attributes(param: &mut PatType) -> Vec<Attribute> {
    let attrs = param.attrs.clone();
    param.attrs.retain(|attr| attr.path().is_ident("cfg"));
    attrs
}
