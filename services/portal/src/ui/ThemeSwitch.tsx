import { Monitor, Moon, Sun } from "lucide-react";
import { useState } from "react";

const STORED = "ixward.theme";
const THEMES = [
  { theme: "system", label: "Follow the system", Icon: Monitor },
  { theme: "light", label: "Light", Icon: Sun },
  { theme: "dark", label: "Dark", Icon: Moon },
];

export function applyStoredTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(STORED) ?? "system";
}

export function ThemeSwitch() {
  const [chosen, setChosen] = useState(document.documentElement.dataset.theme);
  const choose = (theme: string) => {
    localStorage.setItem(STORED, theme);
    applyStoredTheme();
    setChosen(theme);
  };
  return (
    <div className="segments" role="group" aria-label="Theme">
      {THEMES.map(({ theme, label, Icon }) => (
        <button
          key={theme}
          type="button"
          title={label}
          aria-label={label}
          aria-pressed={theme === chosen}
          onClick={() => choose(theme)}
        >
          <Icon />
        </button>
      ))}
    </div>
  );
}
