# mgcv's bam on the training pools of a file. Prints its seconds, and then its chance for each held-out pool.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
pools <- read.csv(arguments[1], stringsAsFactors = TRUE)
pools$season <- factor(pools$year)
for (name in intersect(c("lat", "lon"), names(pools))) pools[is.na(pools[[name]]), name] <- mean(pools[[name]], na.rm = TRUE)
seconds <- system.time(fit <- suppressWarnings(bam(
  as.formula(paste("result ~ offset(log(size)) +", arguments[2])), family = binomial("cloglog"),
  data = pools[pools$held_out == 0, ], discrete = TRUE, drop.unused.levels = FALSE
)))[["elapsed"]]
cat(seconds, suppressWarnings(predict(fit, pools[pools$held_out == 1, ], type = "response")), sep = "\n")
