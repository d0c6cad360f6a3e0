//! Every action Ferry can take.
