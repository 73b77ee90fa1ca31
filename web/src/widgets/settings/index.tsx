import { deferred } from "../../ui/deferred";

/** The card that `[CONFIG:id]` names. Only the owner uses one, so its code is not in the first load. */
export const SettingsCard = deferred(async () => (await import("./SettingsCard")).SettingsCard);
