package controller

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ixward/operators/api/v1alpha1"
	surelinkv1 "ixward/proto/go/surelink/v1"
)

// figureInterval spares the API server a write for every change in a measurement.
const figureInterval = 30 * time.Second

var verdicts = map[surelinkv1.Verdict]v1alpha1.PathHealth{
	surelinkv1.Verdict_VERDICT_HEALTHY:    v1alpha1.PathHealthy,
	surelinkv1.Verdict_VERDICT_BAD:        v1alpha1.PathBad,
	surelinkv1.Verdict_VERDICT_TOLERATED:  v1alpha1.PathTolerated,
	surelinkv1.Verdict_VERDICT_RECOVERING: v1alpha1.PathRecovering,
}

// describeLink makes the status afresh. Without the tunnel's, nothing is claimed of any path.
func describeLink(link *v1alpha1.Surelink, tunnel *surelinkv1.Status, failure error, now time.Time) {
	held := linkTo(tunnel, link)
	link.Status = v1alpha1.SurelinkStatus{
		ObservedGeneration: link.Generation,
		Conditions:         link.Status.Conditions,
		ReadAt:             new(metav1.NewTime(now)),
		PeerName:           held.GetPeerName(),
		Prefixes:           int64(held.GetPrefixCount()),
		Withheld:           int64(held.GetWithheldCount()),
		Warnings:           slices.Concat(held.GetWarnings(), tunnel.GetWarnings()),
	}
	switch {
	case failure == nil:
		set(link, v1alpha1.Reconciled, true, "Applied", "the tunnel has the link as the spec describes it")
	case tunnel == nil:
		halt(link, failure, []string{v1alpha1.Established, v1alpha1.Healthy})
		return
	default:
		halt(link, failure, nil)
	}
	if held == nil {
		for _, kind := range []string{v1alpha1.Established, v1alpha1.Healthy} {
			set(link, kind, false, "NoLink", "the tunnel has no such link, so traffic for the peer takes the ordinary routes, in clear")
		}
		return
	}
	for _, path := range held.GetPaths() {
		link.Status.Paths = append(link.Status.Paths, describePath(path))
	}
	if held.GetState() == surelinkv1.LinkState_LINK_STATE_WAITING {
		for _, kind := range []string{v1alpha1.Established, v1alpha1.Healthy} {
			set(link, kind, false, "Waiting", "traffic for the peer is dropped: "+held.GetReason())
		}
	} else {
		set(link, v1alpha1.Established, true, "Carrying", "at least one path has keys")
		setHealthy(link, tunnel.GetMonitored())
	}
	link.Status.HealthyPaths = fmt.Sprintf("%d/%d", count(link, v1alpha1.PathHealthy), len(link.Status.Paths))
}

func setHealthy(link *v1alpha1.Surelink, monitored bool) {
	var troubles []string
	for _, path := range link.Status.Paths {
		if len(path.Alarms) > 0 {
			troubles = append(troubles, fmt.Sprintf("%s is in alarm: %s", path.Name, strings.Join(path.Alarms, ", ")))
		} else if path.Health != v1alpha1.PathHealthy && path.Health != v1alpha1.PathUnknown {
			troubles = append(troubles, fmt.Sprintf("%s is %s", path.Name, path.Health))
		}
	}
	switch {
	case len(troubles) > 0:
		set(link, v1alpha1.Healthy, false, "Degraded", strings.Join(troubles, "; "))
	case !monitored:
		set(link, v1alpha1.Healthy, false, "NoMonitor", "the monitor is not running, so traffic would stay on a path that turned bad")
	case count(link, v1alpha1.PathUnknown) > 0:
		setStatus(link, v1alpha1.Healthy, metav1.ConditionUnknown, "LittleTraffic", "no path is in alarm, but some carry too little to be judged")
	default:
		set(link, v1alpha1.Healthy, true, "AllPaths", "every path is healthy")
	}
}

func count(link *v1alpha1.Surelink, health v1alpha1.PathHealth) (paths int) {
	for _, path := range link.Status.Paths {
		if path.Health == health {
			paths++
		}
	}
	return paths
}

func describePath(path *surelinkv1.Path) v1alpha1.PathStatus {
	health := path.GetHealth()
	described := v1alpha1.PathStatus{
		Name:   path.GetName(),
		Remote: path.GetRemote(),
		Health: cmp.Or(verdicts[health.GetVerdict()], v1alpha1.PathUnknown),
		PathFigures: v1alpha1.PathFigures{
			Reason:      health.GetReason(),
			Share:       percentage(path.GetShare()),
			Loss:        estimate(health.GetLoss(), percentage),
			ReverseLoss: estimate(health.GetReverseLoss(), percentage),
			RoundTrip:   estimate(health.GetRoundTripSeconds(), milliseconds),
			ExtraDelay:  estimate(health.GetExtraDelaySeconds(), milliseconds),
		},
	}
	for _, alarm := range health.GetAlarms() {
		described.Alarms = append(described.Alarms, fmt.Sprintf("%s (%s)", word(alarm.GetCause()), word(alarm.GetDirection())))
	}
	if !path.GetEstablished() {
		described.Health, described.Reason = v1alpha1.PathDown, path.GetReason()
	}
	return described
}

// word makes size-loss of CAUSE_SIZE_LOSS, as the command line does.
func word(value fmt.Stringer) string {
	_, name, _ := strings.Cut(value.String(), "_")
	return strings.ReplaceAll(strings.ToLower(name), "_", "-")
}

// estimate is text, because Kubernetes' resources have no fractions.
func estimate(figure *surelinkv1.Estimate, write func(float64) string) *v1alpha1.Estimate {
	if figure == nil {
		return nil
	}
	return &v1alpha1.Estimate{Value: write(figure.GetValue()), Lower: write(figure.GetLower()), Upper: write(figure.GetUpper())}
}

func percentage(fraction float64) string { return decimal(fraction*100) + "%" }

func milliseconds(seconds float64) string { return decimal(seconds*1000) + "ms" }

func decimal(number float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(number, 'f', 3, 64), "0"), ".")
}

// worthWriting holds if more than the figures has changed, or they are due.
func worthWriting(old, current *v1alpha1.SurelinkStatus) bool {
	if old.ReadAt == nil || current.ReadAt.Sub(old.ReadAt.Time) >= figureInterval {
		return true
	}
	old, current = old.DeepCopy(), current.DeepCopy()
	for _, status := range []*v1alpha1.SurelinkStatus{old, current} {
		status.ReadAt = nil
		for index := range status.Paths {
			status.Paths[index].PathFigures = v1alpha1.PathFigures{}
		}
	}
	return !equality.Semantic.DeepEqual(old, current)
}
