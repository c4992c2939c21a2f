package server

import "ixward/services/internal/keys"

func (s *Server) MostConnections(key keys.Key) int { return s.mostConnections(key) }
