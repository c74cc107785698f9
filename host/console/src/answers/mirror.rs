//! What the conversions of all answers have in common.

pub fn each<Fact, Shown: From<Fact>>(facts: impl IntoIterator<Item = Fact>) -> Vec<Shown> {
    facts.into_iter().map(Shown::from).collect()
}

/// Declares the API's enum for one of Core's, with conversions both ways. A variant that only one of them has does not
/// compile.
macro_rules! mirror {
    (
        $(#[$($attribute:tt)*])*
        pub enum $name:ident for $fact:ty {
            $($(#[$($variant_attribute:tt)*])* $variant:ident,)*
        }
    ) => {
        #[derive(Clone, Copy, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        $(#[$($attribute)*])*
        pub enum $name {
            $($(#[$($variant_attribute)*])* $variant,)*
        }

        impl From<$fact> for $name {
            fn from(fact: $fact) -> Self {
                type Fact = $fact;
                match fact {
                    $(Fact::$variant => Self::$variant,)*
                }
            }
        }

        impl From<$name> for $fact {
            fn from(shown: $name) -> Self {
                match shown {
                    $($name::$variant => Self::$variant,)*
                }
            }
        }
    };
}

pub(super) use mirror;
