version: "2"

run:
  allow-parallel-runners: true

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [gpubot]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nolintlint, revive, rowserrcheck, unconvert, usetesting]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [cancelled]
    # The layers of docs/architecture.md. Each rule names the project's packages
    # that a layer may import; tests may import anything.
    depguard:
      rules:
        no-io:
          files: &pure
            - "**/internal/{text,fleet,selector,paste,message,people,record}/*.go"
            - "**/internal/rules/**"
            - "!$test"
          deny:
            - {pkg: os, desc: rules and the model do no I/O}
            - {pkg: net/http, desc: rules and the model do no I/O}
            - {pkg: database/sql, desc: rules and the model do no I/O}
            - {pkg: log, desc: rules log through their transaction}
        model:
          files: ["**/internal/{text,fleet,selector,paste,message,record,config}/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/internal/message, gpubot/internal/text, gpubot/internal/fleet, gpubot/internal/selector]
          deny: &project [{pkg: gpubot/, desc: "see the layers in docs/architecture.md"}]
        people:
          files: ["**/internal/people/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/internal/config, gpubot/internal/message, gpubot/internal/record, gpubot/internal/text]
          deny: *project
        remote:
          files: ["**/collectors/remote/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/internal/text]
          deny: *project
        collectors:
          files: ["**/collectors/*.go", "**/collectors/**/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/collectors, gpubot/internal/fleet, gpubot/internal/text]
          deny: *project
        rules:
          files: *pure
          list-mode: lax
          allow: &below-engine
            - gpubot/internal/bug
            - gpubot/internal/config
            - gpubot/internal/fleet
            - gpubot/internal/message
            - gpubot/internal/paste
            - gpubot/internal/people
            - gpubot/internal/record
            - gpubot/internal/rules
            - gpubot/internal/selector
            - gpubot/internal/text
            - gpubot/internal/wait
          deny: *project
        delivery:
          files: ["**/notify/*.go", "**/notify/mail/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/internal/bug, gpubot/internal/config, gpubot/internal/message, gpubot/internal/text]
          deny: *project
        storage:
          files: ["**/internal/{store,history}/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/internal/bug, gpubot/internal/text, gpubot/internal/fleet, gpubot/internal/message, gpubot/internal/record, gpubot/internal/store, gpubot/internal/wait]
          deny: *project
        engine:
          files: ["**/internal/engine/*.go", "!$test"]
          list-mode: lax
          allow: *below-engine
          deny: *project
        adapters:
          files: ["**/bot/{platform,slack,mattermost,terminal}/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/bot/platform, gpubot/internal/bug, gpubot/internal/config, gpubot/internal/message, gpubot/internal/people, gpubot/internal/text]
          deny: *project
        front-ends:
          files: ["**/gpubot/bot/*.go", "**/bot/*.go", "**/bot/board/*.go", "**/internal/{web,api,view}/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: gpubot/collectors, desc: a front end never waits for a host}
            - {pkg: gpubot/bot/slack, desc: policy is the same on every platform}
            - {pkg: gpubot/bot/mattermost, desc: policy is the same on every platform}
            - {pkg: gpubot/internal/app, desc: only the command line wires things up}
            - {pkg: gpubot/internal/cli, desc: only the command line wires things up}
        test-beds:
          files: ["$all", "!$test", "!**/test/**"]
          list-mode: lax
          deny: [{pkg: gpubot/test, desc: test beds stay out of the product}]
