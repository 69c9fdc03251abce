//! Each agent's payloads, answers and settings files. Wire formats stop here.
