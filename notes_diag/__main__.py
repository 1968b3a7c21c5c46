from notes_diag.cli import main

raise SystemExit(main())
