//! Routes that can describe themselves, and do so only when asked.
//!
//! It is the part of `aide`'s router that the API uses. That one builds every schema at each start, and keeps them.

use aide::axum::routing::ApiMethodRouter;
use aide::operation::OperationHandler;
use aide::transform::TransformOperation;
use aide::{OperationInput, OperationOutput};
use axum::Router;
use axum::handler::Handler;
use axum::routing::MethodRouter;

use crate::App;

type Describe = Box<dyn FnOnce() -> ApiMethodRouter<App>>;

/// The handlers of one path.
#[derive(Default)]
pub(crate) struct Methods {
    served: MethodRouter<App>,
    described: Vec<Describe>,
}

macro_rules! method {
    ($name:ident, $with:ident $(, $first:ident)?) => {
        impl Methods {
            pub(crate) fn $with<H, I, O, T: 'static>(mut self, handler: H, describe: Transform) -> Self
            where
                H: Handler<T, App> + OperationHandler<I, O>,
                I: OperationInput,
                O: OperationOutput,
            {
                self.served = self.served.$name(handler.clone());
                self.described.push(Box::new(move || aide::axum::routing::$with(handler, describe)));
                self
            }
        }

        $(pub(crate) fn $first<H, I, O, T: 'static>(handler: H, describe: Transform) -> Methods
        where
            H: Handler<T, App> + OperationHandler<I, O>,
            I: OperationInput,
            O: OperationOutput,
        {
            Methods::default().$first(handler, describe)
        })?
    };
}

type Transform = fn(TransformOperation<'_>) -> TransformOperation<'_>;

method!(get, get_with, get_with);
method!(head, head_with);
method!(post, post_with, post_with);
method!(put, put_with, put_with);
method!(patch, patch_with, patch_with);
method!(delete, delete_with, delete_with);

#[derive(Default)]
pub(crate) struct ApiRouter(Vec<(&'static str, Methods)>);

impl ApiRouter {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn api_route(mut self, path: &'static str, methods: Methods) -> Self {
        self.0.push((path, methods));
        self
    }

    /// A route that is no part of the API.
    pub(crate) fn route(self, path: &'static str, served: MethodRouter<App>) -> Self {
        self.api_route(path, Methods { served, described: Vec::new() })
    }

    pub(crate) fn merge(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub(crate) fn served(self) -> Router<App> {
        self.0.into_iter().fold(Router::new(), |router, (path, methods)| router.route(path, methods.served))
    }

    pub(crate) fn described(self) -> aide::axum::ApiRouter<App> {
        let each = self.0.into_iter().flat_map(|(path, it)| it.described.into_iter().map(move |method| (path, method)));
        each.fold(aide::axum::ApiRouter::new(), |router, (path, method)| router.api_route(path, method()))
    }
}
