//! An archetype, in the terms that expansion needs.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{
    Attribute, Data, DeriveInput, Expr, ExprLit, GenericArgument, GenericParam, Generics, Lit,
    LitStr, Meta, MetaNameValue, PathArguments, Type, Visibility, ext::IdentExt,
    visit_mut::VisitMut,
};

use super::attr::{self, FieldAttrs};
use crate::{errors::Errors, keys, precedence::KeepPrecedence, tokens::contains, types};

/// The struct that derives `SpawnBundle`.
pub(super) struct Archetype<'a> {
    pub(super) vis: &'a Visibility,
    pub(super) name: &'a Ident,
    /// With `Self` written out, as everywhere here, since the builder's impls have another `Self`.
    pub(super) generics: Generics,
    /// The struct's name with its generic arguments.
    pub(super) ty: TokenStream,
    pub(super) fields: Vec<Field<'a>>,
    /// The path of `lifecycle::__private`.
    pub(super) private: TokenStream,
}

/// One of its named fields.
pub(super) struct Field<'a> {
    pub(super) name: &'a Ident,
    pub(super) docs: Vec<Attribute>,
    pub(super) attrs: FieldAttrs,
    pub(super) ty: Type,
    /// The `C` of `Option<C>`, or else the whole type.
    pub(super) bundle: Type,
    pub(super) is_optional: bool,
    /// Whether the type depends on a generic parameter.
    pub(super) is_generic: bool,
    /// `None` for a field that has no setter.
    pub(super) setter: Option<Ident>,
    /// Whether an error already says that another field has this type.
    pub(super) is_repeat: bool,
}

impl<'a> Archetype<'a> {
    /// Anything but a struct with named fields has no fields here.
    pub(super) fn new(input: &'a DeriveInput, errors: &mut Errors) -> Self {
        let runtime = keys::runtime(attr::of_struct(&input.attrs, errors).as_ref());
        let name = &input.ident;
        let (_, arguments, _) = input.generics.split_for_impl();
        let arguments = arguments.as_turbofish();
        let ty = quote!(#name #arguments);

        let mut generics: Generics = with_self(&input.generics, &ty).unwrap_or_default();
        generics.where_clause =
            (input.generics.where_clause.as_ref()).and_then(|it| with_self(it, &ty));

        let fields = match &input.data {
            Data::Struct(data) => data.fields.iter().collect(),
            Data::Enum(_) | Data::Union(_) => Vec::new(),
        };
        let fields = fields
            .into_iter()
            .filter_map(|it| Field::new(it, &generics, &ty, errors));
        Self {
            vis: &input.vis,
            name,
            fields: fields.collect(),
            generics,
            ty,
            private: quote!(#runtime::__private),
        }
    }

    /// The generic arguments, without brackets.
    pub(super) fn arguments(&self) -> impl Iterator<Item = &dyn ToTokens> {
        self.generics.params.iter().map(|param| match param {
            GenericParam::Lifetime(param) => &param.lifetime as &dyn ToTokens,
            GenericParam::Type(param) => &param.ident,
            GenericParam::Const(param) => &param.ident,
        })
    }

    /// Whether a type is `T` or `T::Item`, of which only a bound can say what it is.
    pub(super) fn is_opaque(&self, ty: &Type) -> bool {
        let Type::Path(ty) = types::bare(ty) else {
            return false;
        };
        match (&ty.qself, ty.path.segments.first()) {
            (Some(qself), _) => mentions(qself.ty.to_token_stream(), &self.generics),
            (None, first) => {
                first.is_some_and(|first| mentions(first.ident.to_token_stream(), &self.generics))
            }
        }
    }

    /// The struct's generics, with more type parameters and bounds for one impl.
    pub(super) fn generics_with(
        &self,
        params: impl IntoIterator<Item = Ident>,
        bounds: impl IntoIterator<Item = TokenStream>,
    ) -> (TokenStream, TokenStream) {
        let mut generics = self.generics.clone();
        generics
            .params
            .extend(params.into_iter().map(|it| GenericParam::Type(it.into())));
        let (params, _, clause) = generics.split_for_impl();
        let own = clause.into_iter().flat_map(|clause| &clause.predicates);
        let bounds = bounds.into_iter();
        (
            params.to_token_stream(),
            quote!(where #(#own,)* #(#bounds,)*),
        )
    }
}

impl<'a> Field<'a> {
    fn new(
        field: &'a syn::Field,
        generics: &Generics,
        owner: &TokenStream,
        errors: &mut Errors,
    ) -> Option<Self> {
        let name = field.ident.as_ref()?;
        let mut attrs = attr::of_field(&field.attrs, errors);
        if let Some((_, Some(value))) = &mut attrs.default {
            KeepPrecedence.visit_expr_mut(value);
            *value = Expr::Verbatim(replace_self(value.to_token_stream(), owner));
        }
        let ty = with_self(&field.ty, owner).unwrap_or_else(|| field.ty.clone());
        let optional = option_argument(&ty).cloned();
        let setter = attrs.rename.as_ref().map_or(name, |(_, name)| name);
        Some(Self {
            name,
            docs: field
                .attrs
                .iter()
                .filter(|attr| attr.path().is_ident("doc"))
                .map(|doc| relink(doc, owner))
                .collect(),
            is_optional: optional.is_some(),
            is_generic: mentions(ty.to_token_stream(), generics),
            bundle: optional.unwrap_or_else(|| ty.clone()),
            ty,
            setter: attrs.skip.is_none().then(|| setter.clone()),
            attrs,
            is_repeat: false,
        })
    }

    pub(super) fn is_required(&self) -> bool {
        self.setter.is_some()
            && !self.is_optional
            && self.attrs.default.is_none()
            && !self.attrs.has_errors
    }

    /// The second setter of a field that need not be set.
    pub(super) fn maybe_setter(&self) -> Option<Ident> {
        let may_be_unset = self.is_optional || self.attrs.default.is_some();
        let setter = self.setter.as_ref().filter(|_| may_be_unset)?;
        Some(format_ident!(
            "maybe_{}",
            setter.unraw(),
            span = setter.span()
        ))
    }

    /// The bundles that the field is written as: its own, or the members of a tuple.
    pub(super) fn members(&self) -> Vec<&Type> {
        fn collect<'t>(ty: &'t Type, members: &mut Vec<&'t Type>) {
            match types::bare(ty) {
                Type::Tuple(tuple) => tuple.elems.iter().for_each(|ty| collect(ty, members)),
                _ => members.push(ty),
            }
        }
        let mut members = Vec::new();
        collect(&self.bundle, &mut members);
        members
    }
}

/// A span that errors show at `span`, but that lints take for generated code.
pub(super) fn generated_at(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// On a setter, a link to `Self::MAX` would lead to the builder.
fn relink(doc: &Attribute, owner: &TokenStream) -> Attribute {
    let mut doc = doc.clone();
    if let Meta::NameValue(MetaNameValue {
        value: Expr::Lit(ExprLit {
            lit: Lit::Str(text),
            ..
        }),
        ..
    }) = &mut doc.meta
        && text.value().contains("Self::")
        && let Some(name) = owner.clone().into_iter().next()
    {
        *text = LitStr::new(
            &text.value().replace("Self::", &format!("{name}::")),
            text.span(),
        );
    }
    doc
}

fn option_argument(ty: &Type) -> Option<&Type> {
    let segment = types::last_segment(ty).filter(|segment| segment.ident == "Option")?;
    match &segment.arguments {
        PathArguments::AngleBracketed(list) if list.args.len() == 1 => match &list.args[0] {
            GenericArgument::Type(ty) => Some(ty),
            _ => None,
        },
        _ => None,
    }
}

pub(super) fn mentions(tokens: TokenStream, generics: &Generics) -> bool {
    contains(tokens, &|name| {
        generics.params.iter().any(|param| match param {
            GenericParam::Lifetime(param) => param.lifetime.ident == *name,
            GenericParam::Type(param) => param.ident == *name,
            GenericParam::Const(param) => param.ident == *name,
        })
    })
}

fn with_self<T: ToTokens + syn::parse::Parse>(syntax: &T, owner: &TokenStream) -> Option<T> {
    syn::parse2(replace_self(syntax.to_token_stream(), owner)).ok()
}

fn replace_self(tokens: TokenStream, owner: &TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(name) if name == "Self" => owner.clone(),
        // An untouched group keeps the invisible delimiters within it.
        TokenTree::Group(old) if contains(old.stream(), &|name| name == "Self") => {
            let mut new = Group::new(old.delimiter(), replace_self(old.stream(), owner));
            new.set_span(old.span());
            new.into_token_stream()
        }
        token => token.into(),
    };
    tokens.into_iter().map(replace).collect()
}
