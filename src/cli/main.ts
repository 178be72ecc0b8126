#!/usr/bin/env node
import { Command } from "commander";
import { addServe } from "./serve/command.ts";

const program = new Command("sluice");
addServe(program);
await program.parseAsync();
