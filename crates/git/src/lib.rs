//! The only code that touches git or writes into a checkout.
