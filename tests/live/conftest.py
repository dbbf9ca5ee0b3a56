from store.conftest import (  # noqa: F401
    address,
    new_address,
    node,
    own_cache,
    postgres,
    spam_filter,
)
