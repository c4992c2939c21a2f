//! What every service needs: configuration, logs, metrics, health and a clean stop.
