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
            - "**/internal/{fleet,message,people,record,button,duration,hostlist}/*.go"
            - "**/notify/{rule,line,answer,ask,nudge,admin,watch,link,alert,cloud,access,run}/*.go"
            - "!$test"
          deny:
            - {pkg: os, desc: rules and the model do no I/O}
            - {pkg: net/http, desc: rules and the model do no I/O}
            - {pkg: database/sql, desc: rules and the model do no I/O}
            - {pkg: log, desc: rules log through their turn}
        model:
          files: ["**/internal/{fleet,message,record,config,duration,hostlist}/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/internal/duration, gpubot/internal/hostlist]
          deny: &project [{pkg: gpubot/, desc: "see the layers in docs/architecture.md"}]
        people:
          files: ["**/internal/{people,button}/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/internal/config, gpubot/internal/message, gpubot/internal/record]
          deny: *project
        remote:
          files: ["**/collectors/remote/*.go", "!$test"]
          list-mode: lax
          deny: *project
        collectors:
          files: ["**/collectors/*.go", "**/collectors/**/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/collectors, gpubot/internal/fleet, gpubot/internal/shellwords, gpubot/internal/hostlist]
          deny: *project
        rules:
          files: *pure
          list-mode: lax
          allow:
            - gpubot/internal/config
            - gpubot/internal/duration
            - gpubot/internal/fleet
            - gpubot/internal/hostlist
            - gpubot/internal/message
            - gpubot/internal/people
            - gpubot/internal/record
            - gpubot/internal/rules/admin
            - gpubot/internal/rules/answer
            - gpubot/internal/rules/line
            - gpubot/internal/rules
          deny: *project
        delivery:
          files: ["**/notify/*.go", "**/notify/mail/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/internal/message]
          deny: *project
        storage:
          files: ["**/internal/{store,history}/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/internal/duration, gpubot/internal/fleet, gpubot/internal/message, gpubot/internal/record, gpubot/internal/store]
          deny: *project
        engine:
          files: ["**/internal/engine/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/internal/button, gpubot/internal/config, gpubot/internal/fleet, gpubot/internal/message, gpubot/internal/people, gpubot/internal/record, gpubot/notify/]
          deny: *project
        adapters:
          files: ["**/bot/{platform,slack,mattermost,terminal}/*.go", "!$test"]
          list-mode: lax
          allow: [gpubot/bot/platform, gpubot/internal/message, gpubot/internal/people]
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
          files: ["$all", "!$test", "!**/test/testbed/**", "!**/test/bench/**"]
          list-mode: lax
          deny: [{pkg: gpubot/test/testbed, desc: test beds stay out of the product}]
