rules:
  - name: Fragments
    fragment: any
    action: drop
