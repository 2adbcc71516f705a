from benchgate.cli.main import main

raise SystemExit(main())
