// The report's sections use zod, which tries `new Function` unless told not to. The page's policy forbids that.
import { config } from "zod";

config({ jitless: true });
