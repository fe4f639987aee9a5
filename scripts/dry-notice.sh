# shellcheck shell=bash
# Tells a user who typed Task's --dry that it shows no plan. In Task's own shell, $$ is Task itself.
case " $(ps -o args= -p $$ 2>/dev/null) " in
  *' -- '*) ;;
  *' --dry '* | *' -n '*) echo "--dry is Task's own flag, and shows no plan. DRY_RUN=1 shows what a task would change." >&2 ;;
esac
