// A calibration that the footage contradicts, and the measured pose that can replace it.

import { $, capitalised, say } from "./dom.js";
import { ask } from "./server.js";

export function showDoubt(doubt, saving) {
  $("doubt").hidden = false;
  if (!doubt.is_sure) {
    $("doubt").className = "warn";
    say($("doubt-title"), "The camera may not hang as the site states.");
  }
  if (saving.base.content.shapes.some((shape) => shape.is_placed === false)) {
    $("doubt").className = "warn";
    say($("doubt-title"), "Nobody is counted until each camera is placed. Tap a red camera, drag and turn it, and save.");
  }
  say($("doubt-reason"), `${capitalised(doubt.reason)}.`);
  $("remedy").hidden = !doubt.measured;
  say($("stated"), doubt.stated);
  say($("measured"), doubt.measured);
  if (doubt.is_other_view) say($("take"), "Use this view");
  $("take").onclick = async () => {
    $("take").disabled = true;
    try {
      if (saving.unsaved) await saving.inTurn(() => saving.save(saving.base.version));
      if (!saving.unsaved) {
        await ask(`measured?launch=${saving.launch}`, {});
        return void (saving.restarts = true);
      }
    } catch (error) {
      saving.refuse(error);
    }
    $("take").disabled = false;
  };
}
