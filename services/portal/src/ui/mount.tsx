import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode, type ReactNode } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter } from "react-router";
import { createCache } from "../rpc/call";
import { ConnectionContext, type Connection } from "../rpc/connection";
import { applyStoredTheme } from "./ThemeSwitch";
import { Toasts } from "./Toasts";
import "./styles/index.css";

export function mount(connection: Connection, application: ReactNode) {
  const root = document.getElementById("root");
  if (!root) throw new Error("the page has no #root");
  applyStoredTheme();
  createRoot(root).render(
    <StrictMode>
      <ConnectionContext value={connection}>
        <QueryClientProvider client={createCache()}>
          {/* Controls whose state is in the URL must change with the click, not after a transition. */}
          <BrowserRouter useTransitions={false}>{application}</BrowserRouter>
          <Toasts />
        </QueryClientProvider>
      </ConnectionContext>
    </StrictMode>,
  );
}
