//! The journal and its views: saved contents, undo and requests.
